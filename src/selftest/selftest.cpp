#include <set>

#include "autograd/gradients.h"
#include "base/error.h"
#include "graph/function.h"
#include "selftest/problem.h"

namespace treadle {
namespace diagnosis {
namespace {

/// A few roundings of the result's type, or for the wide types, of a long sum.
double tolerance_of(DType dtype) {
  switch (dtype) {
    case DType::bf16: return 1.6e-2;
    case DType::f16: return 2e-3;
    case DType::f32: return 1e-5;
    case DType::f64: return 1e-12;
    default: return 0;
  }
}

Tensor to_tensor(const Array& array, DType dtype) {
  std::string bytes(byte_size(dtype, std::ssize(array.elements)), '\0');
  for (int64_t i = 0; i < std::ssize(array.elements); ++i)
    Scalar::from_double(dtype, array.elements[i]).write(bytes.data(), i);
  return Tensor::from_bytes(dtype, array.shape, bytes.data(), bytes.size());
}

Array to_array(const Tensor& tensor) {
  const Tensor host = tensor.to_host();
  Array array{host.shape()};
  for (int64_t i = 0; i < host.size(); ++i)
    array.elements.push_back(Scalar::read(host.dtype(), host.data(), i).to_double());
  return array;
}

/// One problem on one device.
class Trial {
 public:
  Trial(const Device& device, const Problem& problem) : device_(device), problem_(problem) {
    std::vector<Array> inputs;
    for (const Sizes& shape : problem.shapes) {
      inputs.push_back(Array::random(shape, problem.dtype, inputs.size(), is_float(problem.dtype) ? 1 : 100));
      arguments_.push_back(to_tensor(inputs.back(), problem.dtype));
      parameters_.push_back({formatted("input{}", inputs.size()), problem.dtype, {{shape.begin(), shape.end()}}});
    }
    expected_ = problem.expected(inputs);
  }

  /// What the family chose in the last run, unless it has no variants.
  const std::optional<runtime::Choice>& choice() const { return choice_; }
  bool lost_device() const { return lost_device_; }

  /// An empty `variant` leaves the choice to the heuristic.
  SelftestResult run(const std::string& variant) {
    std::vector<std::string> shapes;
    for (const Sizes& shape : problem_.shapes) shapes.push_back(join(shape, "x"));
    SelftestResult result{
        .family = problem_.family,
        .variant = variant,
        .problem = formatted("{} {} {}", problem_.operation, short_name(problem_.dtype), join(shapes)),
        .tolerance = tolerance_of(problem_.dtype)};
    try {
      graph::Function& function = compile(variant);
      if (choice_) result.variant = choice_->variant;
      result.error = relative_error(to_array(outputs_.emplace_back(function.run(arguments_).at(0))), expected_);
      if (result.error > result.tolerance) result.failure = "the result is wrong";
    } catch (const Error& error) {
      result.failure = error.what();
      lost_device_ = dynamic_cast<const DeviceLost*>(&error) != nullptr;
    }
    return result;
  }

 private:
  ops::Value result_of(Values arguments) const {
    if (!problem_.is_gradient) return problem_.traced(arguments);
    const graph::Differentiation scope;
    std::vector<bool> wanted(arguments.size());
    wanted[0] = true;
    return autograd::pull_back([&](const autograd::Values& inputs) { return std::vector{problem_.traced(inputs)}; },
                               {arguments.begin(), arguments.end()}, wanted, {arguments.back()},
                               device_.context()->capabilities())[0];
  }

  graph::Function& compile(const std::string& variant) {
    graph::Options options;
    if (!variant.empty()) options.kernels.variants[problem_.family] = variant;
    const auto tracer = [&](Values arguments) { return std::vector{result_of(arguments)}; };
    graph::Function& function = functions_.emplace_back(device_, parameters_, tracer, options);
    choice_.reset();
    for (const graph::Plan::StepSummary& step : function.plan_for(problem_.shapes)->plan->steps) {
      for (const runtime::Choice& choice : step.choices) {
        if (choice.family == problem_.family && !choice_) choice_ = choice;
      }
    }
    return function;
  }

  const Device& device_;
  const Problem& problem_;
  std::vector<Tensor> arguments_;
  std::vector<graph::Parameter> parameters_;
  Array expected_;
  std::optional<runtime::Choice> choice_;
  bool lost_device_ = false;
  // Kept, so that no variant is handed memory that holds an earlier one's right answer.
  std::list<graph::Function> functions_;
  std::vector<Tensor> outputs_;
};

}  // namespace

SelftestReport solve(const Device& device, std::span<const Problem> problems,
                     FunctionRef<void(const SelftestResult&)> progress) {
  SelftestReport report;
  std::set<std::string> not_run;
  for (const Problem& problem : problems) {
    if (problem.dtype == DType::f64 && !device.context()->capabilities().float64) continue;
    Trial trial(device, problem);
    progress(report.results.emplace_back(trial.run("")));
    const runtime::Choice heuristic = trial.choice().value_or(runtime::Choice());
    for (const std::string& variant : heuristic.applicable) {
      if (variant != heuristic.variant && !trial.lost_device())
        progress(report.results.emplace_back(trial.run(variant)));
    }
    for (const std::string& variant : heuristic.inapplicable) not_run.insert(problem.family + "/" + variant);
    if (trial.lost_device()) break;
  }
  for (const SelftestResult& result : report.results) not_run.erase(result.family + "/" + result.variant);
  report.variants_not_run.assign(not_run.begin(), not_run.end());
  return report;
}

}  // namespace diagnosis

SelftestReport selftest(const Device& device, FunctionRef<void(const SelftestResult&)> progress) {
  return diagnosis::solve(device, diagnosis::all_problems(), progress);
}

}  // namespace treadle
