#include "autograd/rules.h"
#include "graph/primitives/norm_gradient.h"
#include "ops/nn.h"

namespace treadle::autograd {
namespace {

using namespace ops;

/// The parts of `kernels::norm_gradient`, if that serves: for float32 sums over the last axes, with a scale for each.
std::optional<int64_t> parts_of_kernel(const Site& site, const NormDetails& details) {
  const Shape& shape = site.shape(0);
  const Shape row(shape.end() - std::ssize(details.axes), shape.end());
  const bool are_last = std::ranges::all_of(details.axes, [&](int64_t axis) {
    return normalize_axis(axis, site.value.rank()) >= std::ssize(shape) - std::ssize(row);
  });
  const auto rows = details.inverse_deviation.size().constant();
  const auto columns = sym::product(row).constant();
  const bool fits = are_last && rows && columns && site.shape(1) == row && (!site.wanted[2] || site.shape(2) == row) &&
                    details.inverse_deviation.dtype() == DType::f32;
  if (!Site::is_final() || !fits || !site.wanted[0] || !site.wanted[1]) return std::nullopt;
  return kernels::norm_gradient_parts(*rows, *columns, site.capabilities);
}

Values in_one_kernel(const Site& site, const NormDetails& details, int64_t parts) {
  const Shape matrix{details.inverse_deviation.size(), sym::product(site.shape(1))};
  const auto as = [](const Value& x, const Shape& shape) { return reshape(apart(x), shape); };
  Values inputs{as(site.input(0), matrix), as(site.cotangent(), matrix),
                cast(as(site.input(1), {matrix[1]}), DType::f32), as(details.inverse_deviation, {matrix[0]})};
  if (details.mean) inputs.push_back(as(details.mean, {matrix[0]}));
  const graph::TensorType of_parts{DType::f32, {parts, matrix[1]}};
  const Values results =
      graph::make_results(std::make_shared<graph::NormGradient>(), inputs, {{DType::f32, matrix}, of_parts, of_parts});
  const auto added_up = [&](const Value& each) { return reshape(sum(each, {0}), site.shape(1)); };
  return {reshape(results[0], site.shape(0)), added_up(results[1]), added_up(results[2])};
}

/// The second reduction reads the first, so that they share a kernel.
Values by_reductions(const Site& site, const NormDetails& details) {
  // Each kernel gets nodes of its own, since shared ones would be stored.
  const auto cotangent = [&] { return widen(apart(site.cotangent())); };
  const auto standardized = [&] {
    const Value x = widen(site.input(0));
    return (details.mean ? x - apart(details.mean) : x) * apart(details.inverse_deviation);
  };
  const Value y = standardized();
  Value pull = cotangent() * cast(site.input(1), y.dtype());
  if (details.mean) pull = pull - mean(pull, details.axes);
  return {(pull - y * mean(pull * y, details.axes)) * apart(details.inverse_deviation), cotangent() * standardized(),
          site.cotangent()};
}

}  // namespace

Values norm_rule(const Site& site) {
  const auto& details = site.details<NormDetails>();
  const std::optional<int64_t> parts = parts_of_kernel(site, details);
  return parts ? in_one_kernel(site, details, *parts) : by_reductions(site, details);
}

}  // namespace treadle::autograd
