#pragma once

#include <functional>
#include <set>
#include <variant>

#include "treadle/tensor.h"

/// Optimisers, with PyTorch's formulas and defaults. All their state is on the device, so a step can be compiled.
namespace treadle::optim {

struct Sgd {
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
};

struct Adam {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

/// The decay acts on the weights, and not through their gradients.
struct AdamW {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
};

/// AdamW, with each tensor's step made as long as the tensor, times the learning rate.
struct Lamb {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-6;
  double weight_decay = 0;
};

struct AdaGrad {
  double epsilon = 1e-10;
  double weight_decay = 0;
};

struct RmsProp {
  double alpha = 0.99;
  double epsilon = 1e-8;
  double momentum = 0;
  double weight_decay = 0;
};

using Method = std::variant<Sgd, Adam, AdamW, Lamb, AdaGrad, RmsProp>;

/// A factor for the learning rate, from the number of steps taken. Both are floats of rank 0.
using Schedule = std::function<Tensor(const Tensor& step)>;

/// These rise evenly to 1 in the first `warmup` steps, and then fall until they are `last` after all the `steps`.
TREADLE_API Schedule linear_decay(int64_t steps, int64_t warmup = 0, double last = 0);
TREADLE_API Schedule cosine_decay(int64_t steps, int64_t warmup = 0, double last = 0);
/// Multiplies by `factor` after every so many steps.
TREADLE_API Schedule step_decay(int64_t every, double factor);

/// For float16. A step whose gradients overflow is skipped, and halves the scale. So many good ones in a row double it.
struct LossScaling {
  double initial = 65536;
  int64_t growth_interval = 2000;
};

struct Options {
  double learning_rate = 1e-3;
  Schedule schedule = nullptr;
  /// Bounds on each element of the gradients, and then on the length of them all together.
  std::optional<double> clip_value = std::nullopt;
  std::optional<double> clip_norm = std::nullopt;
  std::set<std::string> no_decay = {};  ///< The parameters that weight decay leaves alone.
  std::optional<LossScaling> loss_scaling = std::nullopt;
  /// Starts from rank 0's parameters, and averages the gradients of all ranks. See treadle/distributed.h.
  bool data_parallel = false;
};

/// Copies share their state.
class TREADLE_API Optimizer {
 public:
  /// The parameters are float32 or float64 tensors on one device.
  Optimizer(NamedTensors parameters, const Method& method, Options options = {});

  /// Calls `loss`, which uses the parameters, and takes a step down its gradient. Gives the loss from before.
  Tensor minimize(FunctionRef<Tensor()> loss) const;

  /// The halves of that: `step` takes the gradients of the `scaled` loss, and gives their length before clipping.
  Tensor scaled(const Tensor& loss) const;
  Tensor step(const NamedTensors& gradients) const;

  /// For a checkpoint; the parameters are no part of it. `copyto` on "learning_rate" changes that from then on.
  NamedTensors state() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace treadle::optim
