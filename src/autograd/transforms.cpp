// Each of these records a function of tensors as a program, and makes that one operation.
#include <algorithm>

#include "array/operands.h"
#include "autograd/rules.h"
#include "base/error.h"
#include "lazy/program.h"
#include "runtime/context.h"
#include "treadle/array.h"
#include "treadle/autograd.h"

namespace treadle {
namespace autograd {
namespace {

using lazy::Program;
using ops::Parts;
using Tensors = std::vector<Tensor>;

/// Graph rules know real values only.
Values real_values(std::span<const Parts> tensors) {
  Values values;
  for (const Parts& tensor : tensors) {
    values.push_back(tensor.real);
    if (tensor.imaginary) values.push_back(tensor.imaginary);
  }
  return values;
}

/// The inverse, for as many values as these types take.
std::vector<Parts> as_tensors(std::span<const Value> values, std::span<const Program::Type> types) {
  std::vector<Parts> tensors;
  auto next = values.begin();
  for (const Program::Type& type : types) {
    tensors.push_back({*next++});
    if (is_complex(type.dtype)) tensors.back().imaginary = *next++;
  }
  return tensors;
}

Values trace_values(const Program& program, const Values& inputs) {
  return real_values(program.trace(as_tensors(inputs, program.input_types())));
}

lazy::Recorded record_closure(std::string_view name, FunctionRef<Tensors()> function) {
  return lazy::record(name, [&](const Tensors&) { return function(); }, {}, {}, Program::Literals::inputs);
}

/// Makes `body` an operation on `inputs`, which start with those of `program`. Its results start with the program's.
Tensors call_program(lazy::Call call, const Program& program, const Tensors& inputs,
                     decltype(lazy::Operation::body) body) {
  call.fix_sizes();
  call.add_attribute(program.structure().low);
  call.add_attribute(program.structure().high);
  for (const Tensor& input : inputs) call.add_tensor(input);
  return program.apply_assignments(inputs, call.results(std::move(body)));
}

lazy::Call named_call(std::string_view name, const Device& device) {
  lazy::Call call = lazy::on_device(name, device);
  call.add_attribute(name);
  return call;
}

/// The program's outputs, and then the gradients of its inputs at `positions`.
std::vector<Parts> with_gradients(const Program& program, const std::vector<Parts>& inputs,
                                  const std::vector<size_t>& positions, const ir::Capabilities& capabilities) {
  const graph::Differentiation scope;
  std::vector<bool> wanted;
  for (size_t i = 0; i < inputs.size(); ++i)
    wanted.resize(wanted.size() + (inputs[i].imaginary ? 2 : 1), std::ranges::count(positions, i) != 0);
  std::vector<Parts> results;
  const auto loss = [&](const Values& variables) {
    results = program.trace(as_tensors(variables, program.input_types()));
    return Values{ops::reshape(results[0].real, {})};
  };
  const Values values = real_values(inputs);
  Values gradients = pull_back(loss, values, wanted, {ops::scalar(program.output_types()[0].dtype, 1)}, capabilities);
  for (size_t i = 0; i < values.size(); ++i) gradients[i] = or_zeros(gradients[i], values[i]);
  const std::vector<Parts> all = as_tensors(gradients, program.input_types());
  for (const size_t position : positions) results.push_back(all[position]);
  return results;
}

void check_parameter(const Tensor& parameter) {
  require(array::kind_of(parameter.dtype()) >= array::Kind::real, "only floats have gradients, got {}",
          parameter.dtype());
  require(parameter.device() && !parameter.variable()->base,
          "a parameter must be an array of its own on a device, and no view; pass a copy");
}

/// The outputs of `program`, with a rule of their own.
std::vector<Parts> under_rule(const Program& program, const std::vector<Parts>& inputs, CustomRule rule) {
  const Values outputs = real_values(program.trace(std::span(inputs).first(program.input_types().size())));
  return as_tensors(ops::known_as("custom", real_values(inputs), outputs, std::move(rule)), program.output_types());
}

/// A user's rule. The composite's operands are the inputs of `forward`, and then the other inputs of `backward`.
struct TracedRule {
  std::shared_ptr<const Program> forward;
  std::shared_ptr<const Program> backward;
  size_t arguments;

  Values operator()(const Site& site) const {
    const auto count = [](std::span<const Program::Type> types) {
      return std::ssize(types) + std::ranges::count_if(types, is_complex, &Program::Type::dtype);
    };
    const int64_t given = count(std::span(forward->input_types()).first(arguments));
    const int64_t read = count(forward->input_types());
    require(std::count(site.wanted.begin() + given, site.wanted.begin() + read, true) == 0,
            "a function with a custom gradient is differentiated by a tensor that is not among its arguments");
    const Values operands = site.inputs();
    Values inputs(operands.begin(), operands.begin() + given);
    const int64_t results = count(std::span(forward->output_types()).first(forward->returned()));
    for (int64_t i = 0; i < results; ++i) inputs.push_back(site.result(i));
    for (int64_t i = 0; i < results; ++i) inputs.push_back(site.cotangent(i));
    inputs.insert(inputs.end(), operands.begin() + read, operands.end());
    return trace_values(*backward, inputs);
  }
};

lazy::Recorded record_rule(const GradientRule& rule, const Tensors& arguments, const lazy::Recorded& forward) {
  Tensors results;
  for (const auto& [dtype, shape] : std::span(forward.program->output_types()).first(forward.program->returned()))
    results.push_back(zeros(shape, {dtype, forward.device}));
  Tensors inputs = arguments;
  for (int copy = 0; copy < 2; ++copy) inputs.insert(inputs.end(), results.begin(), results.end());
  const auto body = [&](const Tensors& all) {
    const auto first = all.begin() + std::ssize(arguments);
    const auto second = first + std::ssize(results);
    Tensors gradients = rule({all.begin(), first}, {first, second}, {second, all.end()});
    require(gradients.size() == arguments.size(), "the rule must give {} gradients, got {}", arguments.size(),
            gradients.size());
    for (size_t i = 0; i < gradients.size(); ++i) {
      require(gradients[i].shape() == arguments[i].shape(), "the rule's gradient {} must have shape {}, got {}", i,
              arguments[i].shape(), gradients[i].shape());
      gradients[i] = asarray(gradients[i], {arguments[i].dtype(), forward.device});
    }
    return gradients;
  };
  lazy::Recorded recorded = lazy::record("custom_gradient", body, inputs, forward.device, Program::Literals::inputs);
  require(recorded.program->assigned().empty(), "a gradient rule must not assign to tensors, or draw random numbers");
  return recorded;
}

}  // namespace
}  // namespace autograd

using autograd::Program, autograd::Tensors;

Differentiated value_and_grad(FunctionRef<Tensors()> function, const Tensors& parameters) {
  with_context("grad", [&] { std::ranges::for_each(parameters, autograd::check_parameter); });
  lazy::Recorded recorded = autograd::record_closure("grad", [&] {
    // Using each parameter makes it an input.
    for (const Tensor& parameter : parameters) copy(parameter);
    Tensors values = function();
    require(!values.empty(), "grad: the function must return a tensor");
    require(values[0].size() == 1 && is_float(values[0].dtype()),
            "grad: the function must return one real number, got {} of shape {}", values[0].dtype(), values[0].shape());
    return values;
  });
  std::vector<size_t> positions;
  for (const Tensor& parameter : parameters)
    positions.push_back(std::ranges::find(recorded.others, parameter.variable(), &Tensor::variable) -
                        recorded.others.begin());

  lazy::Call call = autograd::named_call("grad", *recorded.device);
  call.add_attribute(positions);
  Tensors results =
      autograd::call_program(std::move(call), *recorded.program, recorded.others,
                             [program = recorded.program, positions,
                              capabilities = recorded.device->context()->capabilities()](const lazy::Traced& traced) {
                               return autograd::with_gradients(*program, traced.tensors, positions, capabilities);
                             });
  // Left pending, the forward pass would run once for each result that is read, and collectives out of order.
  eval(results);
  const auto first = results.end() - std::ssize(parameters);
  return {{results.begin(), first}, {first, results.end()}};
}

std::function<Tensor(const Tensor&)> grad(std::function<Tensor(const Tensor&)> function) {
  return [function = std::move(function)](const Tensor& x) {
    const Tensor own = copy(x);
    return value_and_grad([&] { return Tensors{function(own)}; }, {own}).gradients[0];
  };
}

Tensor stop_gradient(const Tensor& x) { return defer(lazy::by_parts("stop_gradient"), ops::stop_gradient, x); }

Tensors recompute(FunctionRef<Tensors()> function) {
  if (!is_tracing()) return function();
  const lazy::Recorded recorded = autograd::record_closure("recompute", function);
  if (!recorded.device) return {};
  const autograd::CustomRule rule = [program = recorded.program](const autograd::Site& site) {
    return site.through([&](const autograd::Values& inputs) { return autograd::trace_values(*program, inputs); });
  };
  return autograd::call_program(autograd::named_call("recompute", *recorded.device), *recorded.program, recorded.others,
                                [program = recorded.program, rule](const lazy::Traced& traced) {
                                  return autograd::under_rule(*program, traced.tensors, rule);
                                });
}

TensorFunction custom_gradient(TensorFunction function, GradientRule rule) {
  return [function = std::move(function), rule = std::move(rule)](const Tensors& arguments) {
    if (!is_tracing() || arguments.empty()) return function(arguments);
    Tensors inputs = array::together(arguments);
    const lazy::Recorded forward =
        lazy::record("custom_gradient", function, inputs, array::device_for(inputs[0]), Program::Literals::inputs);
    if (!forward.device) return Tensors();
    const lazy::Recorded backward = autograd::record_rule(rule, inputs, forward);
    for (const auto* recorded : {&forward, &backward})
      inputs.insert(inputs.end(), recorded->others.begin(), recorded->others.end());

    lazy::Call call = autograd::named_call("custom_gradient", *forward.device);
    call.add_attribute(std::vector{backward.program->structure().low, backward.program->structure().high});
    const autograd::TracedRule traced_rule{forward.program, backward.program, arguments.size()};
    return autograd::call_program(std::move(call), *forward.program, inputs, [traced_rule](const lazy::Traced& traced) {
      return autograd::under_rule(*traced_rule.forward, traced.tensors, traced_rule);
    });
  };
}

}  // namespace treadle
