#include <numeric>

#include "base/error.h"
#include "nn/operands.h"
#include "ops/nn.h"
#include "ops/statistics.h"
#include "ops/views.h"
#include "treadle/array.h"

namespace treadle::nn {
namespace {

using ops::Value;

ops::Axes axes_from(int64_t first, int rank) {
  ops::Axes axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

/// `parameter`, which must have the shape `own`, in the shape `lined_up`. Empty stays empty.
Value shaped(const Value& parameter, const ops::Shape& own, const ops::Shape& lined_up) {
  return parameter ? ops::reshape(ops::conform(parameter, own, "a weight, bias or statistic"), lined_up) : parameter;
}

void require_floats(const Value& x, int64_t least_rank) {
  require(is_float(x.dtype()) && x.rank() >= least_rank, "expected floats with at least {} axes, got {} of shape {}",
          least_rank, x.dtype(), ops::describe(x.shape()));
}

Value over_last_axes(const Value& x, const Value& weight, const Value& bias, double epsilon, int64_t count,
                     bool centres) {
  require(count > 0, "there must be an axis to normalise");
  require_floats(x, count);
  const ops::Shape shape(x.shape().end() - count, x.shape().end());
  return ops::normalize(x, axes_from(x.rank() - count, x.rank()), epsilon, centres, shaped(weight, shape, shape),
                        shaped(bias, shape, shape))
      .value;
}

Value over_groups(const Value& x, int64_t groups, const Value& weight, const Value& bias, double epsilon) {
  require_floats(x, 2);
  const ops::Expr& channels = x.shape()[1];
  require(groups > 0 && ops::hints().decide(equal(channels % groups, 0)),
          "the channels of {} do not split into {} groups", ops::describe(x.shape()), groups);
  ops::Shape shape = x.shape();
  shape[1] = channels / groups;
  shape.insert(shape.begin() + 1, groups);
  ops::Shape lined_up{groups, channels / groups};
  lined_up.resize(x.rank(), 1);
  return ops::reshape(ops::normalize(ops::reshape(x, shape), axes_from(2, x.rank() + 1), epsilon, true,
                                     shaped(weight, {channels}, lined_up), shaped(bias, {channels}, lined_up))
                          .value,
                      x.shape());
}

/// In training, the result is followed by the new running statistics.
std::vector<Value> over_batch(const Value& x, const Value& mean, const Value& variance, const Value& weight,
                              const Value& bias, bool is_training, double momentum, double epsilon) {
  using namespace ops;
  require_floats(x, 2);
  ops::Shape lined_up(x.rank() - 1, 1);
  lined_up[0] = x.shape()[1];
  const DType wide = compute_type(x.dtype());
  const auto by_channel = [&](const Value& given) {
    return given ? cast(shaped(given, {lined_up[0]}, lined_up), wide) : given;
  };
  if (!is_training) {
    const Value standard = (widen(x) - by_channel(mean)) * (1 / sqrt(by_channel(variance) + epsilon));
    return {cast(scale_and_shift(standard, by_channel(weight), by_channel(bias)), x.dtype())};
  }
  const ops::Axes axes = array::other_axes({1}, x.rank());
  require(hints().decide(x.size() > x.shape()[1]),
          "training needs more than one value in each channel, got the shape {}", describe(x.shape()));
  const Standardized norm = normalize(x, axes, epsilon, true, by_channel(weight), by_channel(bias));
  const auto moved = [&](const Value& running, const Value& seen) {
    return cast(reshape(by_channel(running) * (1 - momentum) + seen * momentum, running.shape()), running.dtype());
  };
  const Value count = reduced_count(x, axes, wide);
  return {norm.value, moved(mean, norm.mean), moved(variance, norm.mean_square * (count / (count - 1)))};
}

}  // namespace

Tensor layer_norm(const Tensor& x, const OptionalTensor& weight, const OptionalTensor& bias, double epsilon,
                  int64_t axes) {
  return lazy::defer("layer_norm", over_last_axes, x, weight, bias, epsilon, axes, true);
}

Tensor rms_norm(const Tensor& x, const OptionalTensor& weight, double epsilon, int64_t axes) {
  return lazy::defer("rms_norm", over_last_axes, x, weight, OptionalTensor(), epsilon, axes, false);
}

Tensor group_norm(const Tensor& x, int64_t groups, const OptionalTensor& weight, const OptionalTensor& bias,
                  double epsilon) {
  return lazy::defer("group_norm", over_groups, x, groups, weight, bias, epsilon);
}

Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_variance,
                  const OptionalTensor& weight, const OptionalTensor& bias, bool is_training, double momentum,
                  double epsilon) {
  const std::vector<Tensor> results = lazy::defer("batch_norm", over_batch, x, running_mean, running_variance, weight,
                                                  bias, is_training, momentum, epsilon);
  if (is_training) {
    copyto(running_mean, results[1]);
    copyto(running_variance, results[2]);
  }
  return results[0];
}

}  // namespace treadle::nn
