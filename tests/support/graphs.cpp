#include "support/graphs.h"

#include <cmath>

#include "base/error.h"

namespace treadle::testing {
namespace {

runtime::Choice choice_of(graph::Function& function, const std::vector<Tensor>& arguments, const std::string& family) {
  std::vector<Shape> shapes;
  for (const Tensor& argument : arguments) shapes.push_back(argument.shape());
  for (const auto& step : function.plan_for(shapes)->plan->steps) {
    for (const runtime::Choice& choice : step.choices) {
      if (choice.family == family) return choice;
    }
  }
  return {};
}

}  // namespace

Tensor random_tensor(DType dtype, const Shape& shape, std::mt19937& random, double scale) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  std::uniform_real_distribution<double> draw(-scale, scale);
  std::string bytes(byte_size(dtype, count), '\0');
  for (int64_t i = 0; i < count; ++i) Scalar::from_double(dtype, draw(random)).write(bytes.data(), i);
  return Tensor::from_bytes(dtype, shape, bytes.data(), bytes.size());
}

std::vector<double> to_doubles(const Tensor& tensor) {
  const Tensor host = tensor.to_host();
  std::vector<double> values(host.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = Scalar::read(host.dtype(), host.data(), i).to_double();
  return values;
}

::testing::AssertionResult is_close(const Tensor& actual, const std::vector<double>& expected, double tolerance) {
  const std::vector<double> values = to_doubles(actual);
  if (values.size() != expected.size())
    return ::testing::AssertionFailure() << values.size() << " elements, not " << expected.size();
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i]))) continue;
    if (std::isfinite(expected[i]) && std::abs(values[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i])))
      continue;
    return ::testing::AssertionFailure() << formatted("element {} of {} is {}, not {}", i, actual.shape(), values[i],
                                                      expected[i]);
  }
  return ::testing::AssertionSuccess();
}

std::unique_ptr<graph::Function> GraphTest::make_function(const std::vector<Tensor>& arguments,
                                                          graph::Function::Tracer tracer, const graph::Options& options,
                                                          Sizes sizes) const {
  std::vector<graph::Parameter> parameters;
  for (const Tensor& argument : arguments) {
    std::vector<graph::Dimension> dimensions;
    for (const int64_t size : argument.shape())
      dimensions.push_back(sizes == Sizes::fixed ? graph::Dimension(size) : formatted("n{}", size));
    parameters.push_back({formatted("input{}", parameters.size()), argument.dtype(), dimensions});
  }
  return std::make_unique<graph::Function>(Device(device_name()), parameters, std::move(tracer), options);
}

void GraphTest::for_each_variant(const std::string& family, const std::vector<Tensor>& arguments,
                                 const graph::Function::Tracer& tracer,
                                 FunctionRef<void(const std::vector<Tensor>&)> check, graph::Options options,
                                 Sizes sizes) const {
  const auto unforced = make_function(arguments, tracer, options, sizes);
  const runtime::Choice heuristic = choice_of(*unforced, arguments, family);
  if (heuristic.applicable.empty()) return check(unforced->run(arguments));
  std::mt19937 random(arguments.at(0).size());
  for (const std::string& variant : heuristic.applicable) {
    for (int index = 0, count = 1; index < count;) {
      options.kernels.variants[family] = formatted("{}#{}", variant, index);
      const auto function = make_function(arguments, tracer, options, sizes);
      const runtime::Choice choice = choice_of(*function, arguments, family);
      SCOPED_TRACE(formatted("{} {} {}", family, variant, runtime::describe(choice.config)));
      EXPECT_EQ(choice.variant, variant);
      // Freed memory is reused, so without this an output could keep the last variant's right answer.
      Device(device_name()).release_memory();
      check(function->run(arguments));
      count = choice.configurations;
      index = is_full_run()             ? index + 1
              : index == 0 && count > 1 ? 1 + static_cast<int>(random() % (count - 1))
                                        : count;
    }
  }
}

}  // namespace treadle::testing
