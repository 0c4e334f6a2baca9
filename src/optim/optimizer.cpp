#include <cfloat>
#include <cmath>

#include "array/operands.h"
#include "base/error.h"
#include "optim/update.h"
#include "treadle/array.h"
#include "treadle/autograd.h"
#include "treadle/distributed.h"

namespace treadle::optim {
namespace {

using Tensors = std::vector<Tensor>;

Tensors values_of(const NamedTensors& named) {
  Tensors tensors;
  for (const auto& [name, tensor] : named) tensors.push_back(tensor);
  return tensors;
}

/// The device and the widest type of the parameters.
TensorOptions checked_home(const NamedTensors& parameters) {
  require(!parameters.empty(), "an optimiser needs a parameter");
  TensorOptions home{DType::f32, parameters.begin()->second.device()};
  std::set<const void*> seen;
  for (const auto& [name, parameter] : parameters) {
    require(parameter.dtype() == DType::f32 || parameter.dtype() == DType::f64,
            "{} must be float32 or float64, got {}; autocast computes in a narrower type", name, parameter.dtype());
    require(parameter.device() && parameter.device() == home.device && !parameter.variable()->base,
            "{} must be an array of its own, and no view, on the device of the other parameters", name);
    require(seen.insert(parameter.variable().get()).second, "{} is among the parameters twice", name);
    if (parameter.dtype() == DType::f64) home.dtype = DType::f64;
  }
  return home;
}

void check_options(const Options& options, const NamedTensors& parameters) {
  require(options.learning_rate >= 0 && std::isfinite(options.learning_rate),
          "the learning rate must be at least 0, got {}", options.learning_rate);
  require(options.clip_norm.value_or(1) > 0 && options.clip_value.value_or(1) > 0,
          "a bound for clipping must be positive");
  const LossScaling scaling = options.loss_scaling.value_or(LossScaling());
  require(scaling.initial > 0 && scaling.initial <= FLT_MAX && scaling.growth_interval > 0,
          "the loss scale and its interval must be positive, and the scale fit float32");
  for (const std::string& name : options.no_decay)
    require(parameters.contains(name), "no_decay names {}, which is no parameter", name);
}

}  // namespace

struct Optimizer::State {
  NamedTensors parameters;
  Update update;
  Options options;
  TensorOptions home;
  NamedTensors tensors;

  /// In the order of the parameters, averaged over the ranks, and without the loss scale.
  Tensors true_gradients(const NamedTensors& given) const {
    for (const auto& [name, gradient] : given)
      require(parameters.contains(name), "there is a gradient for {}, which is no parameter", name);
    Tensors gradients;
    for (const auto& [name, parameter] : parameters) {
      require(given.contains(name), "there is no gradient for {}", name);
      require(given.at(name).shape() == parameter.shape(), "the gradient of {} must have shape {}, got {}", name,
              parameter.shape(), given.at(name).shape());
      // It may be another parameter, which the step changes first.
      gradients.push_back(copy(array::converted(given.at(name), parameter.dtype(), *home.device)));
    }
    for (Tensor& gradient : gradients) {
      if (options.data_parallel) gradient = distributed::all_reduce(gradient, distributed::Operation::mean);
      if (options.loss_scaling) gradient = gradient / tensors.at("loss_scale");
    }
    return gradients;
  }

  Tensor length_of(const Tensors& gradients) const {
    Tensors squares;
    for (const Tensor& gradient : gradients)
      squares.push_back(sum(square(reshape(gradient, {-1})), {}, false, home.dtype));
    return sqrt(sum(stack(squares)));
  }

  void clip_all(Tensors& gradients, const Tensor& length) const {
    if (options.clip_value) {
      for (Tensor& gradient : gradients) gradient = clip(gradient, -*options.clip_value, *options.clip_value);
    }
    if (!options.clip_norm) return;
    const Tensor factor =
        minimum(*options.clip_norm / ((options.clip_value ? length_of(gradients) : length) + 1e-6), 1);
    for (Tensor& gradient : gradients) gradient = gradient * factor;
  }

  void adjust_scale(const Tensor& proceeds) const {
    const Tensor& scale = tensors.at("loss_scale");
    const Tensor good_steps = where(proceeds, tensors.at("good_steps") + 1, 0);
    const Tensor grows = good_steps >= options.loss_scaling->growth_interval;
    // A scale that reached 0 would make every later gradient NaN.
    constexpr double least_scale = 0x1p-24;
    const Tensor halved = where(scale > least_scale, scale / 2, scale);
    copyto(scale, where(proceeds, where(grows & isfinite(scale * 2), scale * 2, scale), halved));
    copyto(tensors.at("good_steps"), where(grows, 0, good_steps));
  }

  void descend(const Tensors& gradients, const std::optional<Tensor>& proceeds) const {
    const Tensor& step = tensors.at("step");
    const Tensor taken = astype(step, *home.dtype);
    const Tensor rate =
        options.schedule ? tensors.at("learning_rate") * options.schedule(taken) : tensors.at("learning_rate");
    require(rate.shape().empty(), "the schedule must give one number, got the shape {}", rate.shape());
    const auto correction = [&](double beta) { return -1 / expm1((taken + 1) * std::log(beta)); };
    const Tensors factors{rate, correction(update.momentum), correction(update.memory)};
    auto gradient = gradients.begin();
    for (const auto& [name, parameter] : parameters) {
      Tensors own{parameter};
      for (const std::string& slot : update.slots()) own.push_back(tensors.at(formatted("{}.{}", slot, name)));
      Update settings = update;
      if (options.no_decay.contains(name)) settings.weight_decay = 0;
      const Tensors results = lazy::defer("update", updated, settings, own, *gradient++, factors, proceeds);
      for (size_t i = 0; i < own.size(); ++i) copyto(own[i], results[i]);
    }
    step += proceeds ? TensorLike(*proceeds) : 1;
  }

  void store_all() const {
    Tensors all = values_of(parameters);
    std::ranges::move(values_of(tensors), std::back_inserter(all));
    eval(all);
  }
};

Optimizer::Optimizer(NamedTensors parameters, const Method& method, Options options) {
  const TensorOptions home = checked_home(parameters);
  check_options(options, parameters);
  State state{std::move(parameters), Update::of(method), std::move(options), home};
  state.tensors = {{"step", zeros({}, {DType::i64, home.device})},
                   {"learning_rate", full({}, state.options.learning_rate, home)}};
  if (const auto& scaling = state.options.loss_scaling) {
    state.tensors.emplace("loss_scale", full({}, scaling->initial, {DType::f32, home.device}));
    state.tensors.emplace("good_steps", zeros({}, {DType::i64, home.device}));
  }
  for (const auto& [name, parameter] : state.parameters) {
    if (state.options.data_parallel) copyto(parameter, distributed::broadcast(parameter));
    for (const std::string& slot : state.update.slots())
      state.tensors.emplace(formatted("{}.{}", slot, name), zeros_like(parameter));
  }
  state.store_all();
  state_ = std::make_shared<const State>(std::move(state));
}

Tensor Optimizer::minimize(FunctionRef<Tensor()> loss) const {
  const auto both = [&] {
    const Tensor value = loss();
    return Tensors{scaled(value), value};
  };
  const Differentiated found = value_and_grad(both, values_of(state_->parameters));
  NamedTensors gradients;
  for (const auto& [name, parameter] : state_->parameters) gradients.emplace(name, found.gradients[gradients.size()]);
  step(gradients);
  return found.values[1];
}

Tensor Optimizer::scaled(const Tensor& loss) const {
  return state_->options.loss_scaling ? loss * state_->tensors.at("loss_scale") : loss;
}

Tensor Optimizer::step(const NamedTensors& gradients) const {
  Tensors all = state_->true_gradients(gradients);
  Tensor length = state_->length_of(all);
  const std::optional<Tensor> proceeds = state_->options.loss_scaling ? std::optional(isfinite(length)) : std::nullopt;
  state_->clip_all(all, length);
  state_->descend(all, proceeds);
  if (proceeds) state_->adjust_scale(*proceeds);
  state_->store_all();
  return length;
}

NamedTensors Optimizer::state() const { return state_->tensors; }

}  // namespace treadle::optim
