#include "onnx/operators/common.h"
#include "ops/nn.h"

namespace treadle::onnx {
namespace {

Axes trailing_axes(const Call& call) {
  const int rank = call.input(0).rank();
  return axis_range(normalize_axis(call.integer("axis", -1), rank), rank);
}

double epsilon_of(const Call& call) { return call.real("epsilon", 1e-5F); }

/// A parameter with an item for each channel, in the input's compute type.
Value per_channel(const Call& call, size_t position) {
  const Value x = call.input(0);
  require(x.rank() >= 2, "the input needs a channel axis, got the shape {}", describe(x.shape()));
  const Value parameter = cast(call.input(position), compute_type(x.dtype()));
  // Before opset 9 it may vary over space too.
  if (parameter.rank() > 1) return conform(parameter, sizes_of(x, 1, x.rank()), formatted("input {}", position));
  return along_axis(conform(parameter, {x.shape()[1]}, formatted("input {}", position)), 1, x.rank());
}

Results layer_normalization(Call& call) {
  const Value x = call.input(0);
  const Standardized standard = standardize(x, trailing_axes(call), epsilon_of(call));
  const DType stash = call.dtype("stash_type", DType::f32);
  return {cast(scale_and_shift(standard.value, call.input(1), call.optional_input(2)), x.dtype()),
          cast(standard.mean, stash), cast(standard.inverse_deviation, stash)};
}

Results rms_normalization(Call& call) {
  const Standardized standard = rms_standardize(call.input(0), trailing_axes(call), epsilon_of(call));
  return {cast(scale_and_shift(standard.value, call.input(1), {}), call.input(1).dtype()), standard.inverse_deviation};
}

Results batch_normalization(Call& call) {
  const Value x = call.input(0);
  const Value wide = widen(x);
  Value centre = per_channel(call, 3);
  Value variance = per_channel(call, 4);
  Results results(1);
  // Before opset 14, asking for the running statistics meant training.
  if (call.flag("training_mode") || call.wants(1)) {
    Axes axes = axis_range(1, x.rank());
    axes[0] = 0;
    const double momentum = call.real("momentum", 0.9F);
    const auto update = [&](Value& statistic, const Value& present, const Value& given) {
      results.emplace_back(
          cast(reshape(statistic * momentum + present * (1 - momentum), given.shape()), given.dtype()));
      statistic = present;
    };
    update(centre, mean(wide, axes), call.input(3));
    update(variance, mean((wide - centre) * (wide - centre), axes), call.input(4));
  }
  const Value factor = per_channel(call, 1) / sqrt(variance + epsilon_of(call));
  results[0] = cast((wide - centre) * factor + per_channel(call, 2), x.dtype());
  return results;
}

Value instance_normalization(Call& call) {
  const Value x = call.input(0);
  const Value standard = standardize(x, axis_range(2, x.rank()), epsilon_of(call)).value;
  return cast(standard * per_channel(call, 1) + per_channel(call, 2), x.dtype());
}

Value group_normalization(Call& call) {
  const Value x = call.input(0);
  const Value grouped = reshape(x, joined(sizes_of(x, 0, 1), {call.integer("num_groups"), -1}));
  Value standard = standardize(grouped, {2}, epsilon_of(call)).value;
  // Before opset 21 the scale and the bias have an item for each group.
  if (call.opset() >= 21) standard = reshape(standard, x.shape());
  const auto parameter = [&](size_t position) { return along_axis(call.input(position), 1, standard.rank()); };
  return cast(reshape(scale_and_shift(standard, parameter(1), parameter(2)), x.shape()), x.dtype());
}

Value mean_variance_normalization(Call& call) {
  const Axes axes = call.has_attribute("axes") ? call.integers("axes") : Axes{0, 2, 3};
  const Value wide = widen(call.input(0));
  const Value centred = wide - mean(wide, axes);
  return cast(centred / (sqrt(mean(centred * centred, axes)) + 1e-9), call.input(0).dtype());
}

Value lp_normalization(Call& call) {
  const Value wide = widen(call.input(0));
  const Axes axes{call.integer("axis", -1)};
  const int64_t p = call.integer("p", 2);
  require(p == 1 || p == 2, "p must be 1 or 2, got {}", p);
  const Value norm = p == 1 ? sum(abs(wide), axes) : sqrt(sum(wide * wide, axes));
  return cast(where(equal(norm, 0), 0, wide / norm), call.input(0).dtype());
}

Value local_response_normalization(Call& call) {
  const Value wide = widen(call.input(0));
  const int64_t size = call.integer("size");
  require(size > 0 && wide.rank() >= 2, "it needs a positive size and a channel axis");
  const Value neighbours = reindex(wide, joined(wide.shape(), {size}), [&](Coordinates at) {
    at[1] += at.back() - (size - 1) / 2;
    at.pop_back();
    return at;
  });
  const Value energy = squeeze(sum(neighbours * neighbours, {-1}), {-1});
  const Value base = call.real("bias", 1) + energy * (call.real("alpha", 1e-4F) / static_cast<double>(size));
  return cast(wide * pow(base, -call.real("beta", 0.75)), call.input(0).dtype());
}

}  // namespace

void add_normalization(Registry& registry) {
  registry.add("BatchNormalization", batch_normalization);
  registry.add("GroupNormalization", group_normalization);
  registry.add("InstanceNormalization", instance_normalization);
  registry.add("LRN", local_response_normalization);
  registry.add("LayerNormalization", layer_normalization);
  registry.add("LpNormalization", lp_normalization);
  registry.add("MeanVarianceNormalization", mean_variance_normalization);
  registry.add("RMSNormalization", rms_normalization);
  // ONNX Runtime's name, which its optimiser writes into the standard domain.
  registry.add("SimplifiedLayerNormalization", rms_normalization);
}

}  // namespace treadle::onnx
