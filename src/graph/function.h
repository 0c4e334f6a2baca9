#pragma once

#include <functional>
#include <variant>

#include "graph/derived_sizes.h"
#include "graph/executor.h"

namespace treadle::graph {

/// A size that is fixed, or that varies under a name. Equal names share a symbol only while their sizes are equal.
using Dimension = std::variant<int64_t, std::string>;

struct Parameter {
  std::string name;
  DType dtype = DType::f32;
  std::optional<std::vector<Dimension>> dimensions;  ///< Nothing if any rank will do. An empty name is nobody else's.
};

/// Both ends included.
using Ranges = std::map<std::string, std::pair<int64_t, int64_t>>;

/// A computation that is traced and compiled when it meets sizes that none of its plans serve. Many threads may call
/// it.
class Function {
 public:
  /// Builds the outputs from the arguments. It may put questions about sizes to `hints()`.
  using Tracer = std::function<std::vector<Value>(std::span<const Value> arguments)>;

  Function(const Device& device, std::vector<Parameter> parameters, Tracer tracer, Options options = {});

  const Device& device() const { return device_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }

  /// Arguments that are elsewhere are copied to the device. The outputs stay on it.
  std::vector<Tensor> run(std::span<const Tensor> arguments);
  /// `sized` is their `plan_for_arguments`, and `places` are as for `Executor::run`.
  std::vector<Tensor> run(const std::shared_ptr<const SizedPlan>& sized, std::span<const Tensor> arguments,
                          std::span<const runtime::Buffer> places = {});

  /// Compiles for every shape in `ranges`, which must cover each named dimension.
  void prepare(const Ranges& ranges);

  /// The plan that arguments of these shapes run with.
  std::shared_ptr<const SizedPlan> plan_for(std::span<const treadle::Shape> shapes);
  std::shared_ptr<const SizedPlan> plan_for_arguments(std::span<const Tensor> arguments);

  /// The graph that these arguments run through, traced anew and not compiled.
  FusedGraph trace(std::span<const Tensor> arguments);

  /// Calls `observer` with each new plan, after its trace and before the next.
  void on_compiled(std::function<void(const Plan&)> observer) { observer_ = std::move(observer); }

  /// The seconds that each launch of that plan takes on its own.
  std::vector<double> time_launches(std::span<const Tensor> arguments, int repeats);

 private:
  /// The arguments' shapes as the trace sees them, and the values of their symbols.
  struct Pattern {
    std::vector<Shape> shapes;
    sym::Bindings sizes;
  };
  struct Compiled {
    std::vector<Shape> shapes;
    std::shared_ptr<const Plan> plan;
    DerivedSizes derived;
  };

  Pattern pattern_of(std::span<const treadle::Shape> shapes) const;
  std::vector<Value> call_tracer(const Pattern& pattern, sym::Hints& hints) const;
  void follow_tuning();
  const Compiled& find_or_compile(const Pattern& pattern);
  std::vector<Tensor> on_device(std::span<const Tensor> arguments) const;

  Device device_;
  std::vector<Parameter> parameters_;
  Tracer tracer_;
  std::function<void(const Plan&)> observer_;
  Options options_;
  Executor executor_;
  std::mutex mutex_;
  int tuning_generation_ = 0;
  std::vector<Compiled> compiled_;
  std::unordered_map<Digest, std::shared_ptr<const SizedPlan>> by_shapes_;
};

/// The elements of a value that reads no argument, computed on the CPU. The sizes that it depends on become fixed.
Tensor evaluate_now(const Value& value);

}  // namespace treadle::graph
