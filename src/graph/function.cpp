#include "graph/function.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "graph/observation.h"
#include "graph/primitives/leaves.h"
#include "graph/tracing.h"
#include "runtime/tuning/choices.h"

namespace treadle::graph {
namespace {

std::string describe(const std::vector<Dimension>& dimensions) {
  std::vector<std::string> parts;
  for (const Dimension& dimension : dimensions) {
    const auto* name = std::get_if<std::string>(&dimension);
    parts.push_back(name == nullptr ? std::to_string(std::get<int64_t>(dimension)) : name->empty() ? "?" : *name);
  }
  return formatted("{}", parts);
}

void check_shape(const Parameter& parameter, const treadle::Shape& shape) {
  if (!parameter.dimensions) return;
  const auto fits = [](const Dimension& dimension, int64_t size) {
    return dimension.index() != 0 || std::get<int64_t>(dimension) == size;
  };
  if (!std::ranges::equal(*parameter.dimensions, shape, fits)) {
    fail("input '{}' must have shape {}, got {}", parameter.name, describe(*parameter.dimensions), shape);
  }
}

/// The symbol for a dimension. It starts with a letter, so it cannot be taken for one of the compiler's own.
Expr size_symbol(const std::string& name, int64_t size, sym::Bindings& sizes) {
  // Symbols are at least 1, which the algebra needs in order to divide by them.
  if (size == 0) return 0;
  std::string unique = name.empty() ? formatted("size{}", sizes.size()) : identifier(name);
  while (sizes.try_emplace(unique, size).first->second != size) unique += '_';
  return sym::symbol(unique, 1);
}

/// Whether `plan` is known to serve every size in `box`.
bool covers(const Plan& plan, const Ranges& box) {
  sym::Substitution bounded;
  for (const auto& [name, range] : box)
    bounded[identifier(name)] = sym::bounded_symbol("in " + name, range.first, range.second);
  return std::ranges::all_of(plan.guards, [&](const Condition& guard) { return substitute(guard, bounded).always(); });
}

std::vector<treadle::Shape> largest_shapes(const std::vector<Parameter>& parameters, const Ranges& box) {
  std::vector<treadle::Shape> shapes;
  for (const Parameter& parameter : parameters) {
    require(parameter.dimensions.has_value(), "input '{}' has no declared shape to prepare for", parameter.name);
    treadle::Shape& shape = shapes.emplace_back();
    for (const Dimension& dimension : *parameter.dimensions) {
      const auto* name = std::get_if<std::string>(&dimension);
      require(name == nullptr || box.contains(*name), "input '{}' has shape {}; give a range for each named dimension",
              parameter.name, describe(*parameter.dimensions));
      shape.push_back(name != nullptr ? box.at(*name).second : std::get<int64_t>(dimension));
    }
  }
  return shapes;
}

}  // namespace

Function::Function(const Device& device, std::vector<Parameter> parameters, Tracer tracer, Options options)
    : device_(device),
      parameters_(std::move(parameters)),
      tracer_(std::move(tracer)),
      options_(std::move(options)),
      executor_(device.context(), options_.poison) {}

Function::Pattern Function::pattern_of(std::span<const treadle::Shape> shapes) const {
  require(shapes.size() == parameters_.size(), "expected {} inputs, got {}", parameters_.size(), shapes.size());
  Pattern pattern;
  for (size_t i = 0; i < shapes.size(); ++i) {
    check_shape(parameters_[i], shapes[i]);
    Shape& shape = pattern.shapes.emplace_back();
    for (const int64_t size : shapes[i]) {
      const Dimension dimension =
          parameters_[i].dimensions ? (*parameters_[i].dimensions)[shape.size()] : Dimension("");
      const auto* name = std::get_if<std::string>(&dimension);
      shape.push_back(name != nullptr ? size_symbol(*name, size, pattern.sizes) : size);
    }
  }
  return pattern;
}

std::vector<Value> Function::call_tracer(const Pattern& pattern, sym::Hints& hints) const {
  const HintScope scope(hints);
  std::vector<Value> arguments;
  for (size_t i = 0; i < parameters_.size(); ++i)
    arguments.push_back(apply_primitive(Argument(i), {}, {parameters_[i].dtype, pattern.shapes[i]}));
  return tracer_(arguments);
}

FusedGraph Function::trace(std::span<const Tensor> arguments) {
  std::vector<treadle::Shape> shapes;
  for (const Tensor& argument : arguments) shapes.push_back(argument.shape());
  const std::lock_guard lock(mutex_);
  const Pattern pattern = pattern_of(shapes);
  sym::Hints hints(pattern.sizes);
  std::vector<Value> outputs;
  DerivedSizes::during([&] { outputs = call_tracer(pattern, hints); });
  const HintScope scope(hints);
  return fuse_graph(std::move(outputs), hints, device_.context()->capabilities(), options_);
}

void Function::follow_tuning() {
  const int generation = runtime::tuning_generation();
  if (std::exchange(tuning_generation_, generation) == generation) return;
  compiled_.clear();
  by_shapes_.clear();
}

const Function::Compiled& Function::find_or_compile(const Pattern& pattern) {
  for (const Compiled& compiled : compiled_) {
    if (compiled.shapes == pattern.shapes && compiled.plan->accepts(compiled.derived.extend(pattern.sizes)))
      return compiled;
  }
  sym::Hints hints(pattern.sizes);
  std::vector<Value> outputs;
  DerivedSizes derived = DerivedSizes::during([&] { outputs = call_tracer(pattern, hints); });
  const HintScope scope(hints);
  auto plan = std::make_shared<const Plan>(make_plan(*device_.context(), std::move(outputs), hints, options_));
  if (observer_) observer_(*plan);
  return compiled_.emplace_back(Compiled{pattern.shapes, std::move(plan), std::move(derived)});
}

std::shared_ptr<const SizedPlan> Function::plan_for(std::span<const treadle::Shape> shapes) {
  Digest key;
  for (const treadle::Shape& shape : shapes) {
    key.add(shape.size());
    for (const int64_t size : shape) key.add(size);
  }
  const std::lock_guard lock(mutex_);
  follow_tuning();
  if (const auto found = by_shapes_.find(key); found != by_shapes_.end()) return found->second;
  constexpr size_t most_remembered = 256;
  if (by_shapes_.size() == most_remembered) by_shapes_.clear();
  const Pattern pattern = pattern_of(shapes);
  const Compiled& compiled = find_or_compile(pattern);
  auto sized =
      std::make_shared<const SizedPlan>(compiled.plan, compiled.derived.extend(pattern.sizes), *device_.context());
  return by_shapes_[key] = std::move(sized);
}

std::shared_ptr<const SizedPlan> Function::plan_for_arguments(std::span<const Tensor> arguments) {
  std::vector<treadle::Shape> shapes;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i < parameters_.size() && arguments[i].dtype() != parameters_[i].dtype) {
      fail("input '{}' must be {}, got {}", parameters_[i].name, parameters_[i].dtype, arguments[i].dtype());
    }
    shapes.push_back(arguments[i].shape());
  }
  return plan_for(shapes);
}

std::vector<Tensor> Function::on_device(std::span<const Tensor> arguments) const {
  std::vector<Tensor> moved;
  for (const Tensor& argument : arguments) moved.push_back(argument.to(device_));
  return moved;
}

std::vector<Tensor> Function::run(std::span<const Tensor> arguments) {
  return run(plan_for_arguments(arguments), arguments);
}

std::vector<Tensor> Function::run(const std::shared_ptr<const SizedPlan>& sized, std::span<const Tensor> arguments,
                                  std::span<const runtime::Buffer> places) {
  const std::vector<Tensor> moved = on_device(arguments);
  if (const RunObserver* observer = run_observer())
    (*observer)({device_, options_, sized, sized->sizes, moved}, [&] { return trace(moved); });
  return executor_.run(sized, moved, places);
}

std::vector<double> Function::time_launches(std::span<const Tensor> arguments, int repeats) {
  const auto sized = plan_for_arguments(arguments);
  return executor_.time_launches(*sized, on_device(arguments), repeats);
}

void Function::prepare(const Ranges& ranges) {
  for (const auto& [name, range] : ranges) {
    const auto has_it = [&](const Parameter& parameter) {
      return parameter.dimensions && std::ranges::count(*parameter.dimensions, Dimension(name)) != 0;
    };
    require(std::ranges::any_of(parameters_, has_it), "no input has a dimension named '{}'", name);
    require(range.first >= 0 && range.first <= range.second, "the range of '{}' must rise from 0 or more, got {} to {}",
            name, range.first, range.second);
  }
  // Growing the memory later would drop every recording, in the middle of a run.
  try {
    executor_.reserve(*plan_for(largest_shapes(parameters_, ranges)));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): smaller sizes may fit, and other faults recur below.
  }
  const std::lock_guard lock(mutex_);
  follow_tuning();
  // Compile at the top corner of a box, and halve the box until one plan is known to serve all of it.
  for (std::vector<Ranges> boxes{ranges}; !boxes.empty();) {
    Ranges box = std::move(boxes.back());
    boxes.pop_back();
    const auto plan = find_or_compile(pattern_of(largest_shapes(parameters_, box))).plan;
    const auto spread = [](const Ranges::value_type& entry) {
      const auto [low, high] = entry.second;
      return low == high ? 0.0 : low == 0 ? HUGE_VAL : static_cast<double>(high) / static_cast<double>(low);
    };
    const auto widest = std::ranges::max_element(box, {}, spread);
    if (widest == box.end() || spread(*widest) == 0 || (widest->second.first > 0 && covers(*plan, box))) continue;
    const auto [low, high] = widest->second;
    const int64_t middle = low == 0 ? 0 : low + (high - low) / 2;
    widest->second = {low, middle};
    boxes.push_back(box);
    widest->second = {middle + 1, high};
    boxes.push_back(box);
  }
}

Tensor evaluate_now(const Value& value) {
  internal_check(!value.node().reads_arguments, "only values that read no argument can be computed while tracing");
  if (const auto* constant = value.node().as<Constant>()) {
    return Tensor::borrow(value.dtype(), sym::evaluate(value.shape(), {}), constant->bytes.view.data(),
                          constant->bytes.owner);
  }
  const auto context = runtime::Context::open("cpu");
  const auto plan = std::make_shared<const Plan>(make_plan(*context, {value}, sym::Hints(hints().values()), {}));
  for (const Expr& size : value.shape()) hints().fix(size);
  for (const Condition& guard : plan->guards) hints().add_guard(guard);
  for (const Plan::Launch& launch : plan->launches) {
    if (!launch.program) continue;
    for (const auto& scalar : launch.program->signature().scalars) {
      const auto size = hints().values().find(scalar.name);
      if (size != hints().values().end()) hints().fix(sym::symbol(scalar.name, std::min<int64_t>(size->second, 1)));
    }
  }
  return Executor(context).run(std::make_shared<const SizedPlan>(plan, hints().values(), *context), {})[0].to_host();
}

}  // namespace treadle::graph
