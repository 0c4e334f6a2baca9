#include "ops/conv_transpose.h"

#include "base/error.h"
#include "base/math.h"
#include "ops/marks.h"
#include "ops/views.h"

// Output positions that are equal modulo the stride form a phase, and each phase is an ordinary convolution of the
// input with its share of the taps. The phases are computed as extra channels and then interleaved, so no zeros are
// inserted into the input.
namespace treadle::ops {

Value conv_transpose(const Value& x, const Value& w, const ConvOptions& options) {
  const int64_t groups = options.groups;
  if (x.rank() < 3 || w.rank() != x.rank() || groups < 1 ||
      !hints().decide(equal(x.shape()[1], w.shape()[0]) && equal(w.shape()[0] % groups, 0))) {
    fail("cannot apply weights of shape {} in {} groups to an input of shape {}", describe(w.shape()), groups,
         describe(x.shape()));
  }
  const size_t axes = x.rank() - 2;
  const int64_t group_inputs = hints().fix(w.shape()[0]) / groups;
  const int64_t group_outputs = hints().fix(w.shape()[1]);
  const Shape strides(options.strides.begin(), options.strides.end());

  ConvOptions phased{.groups = groups};
  Shape taps;
  Shape shape{x.shape()[0], groups * group_outputs};
  for (size_t i = 0; i < axes; ++i) {
    const int64_t span = (hints().fix(w.shape()[i + 2]) - 1) * options.dilations[i] + 1;
    taps.emplace_back(ceil_div(span, options.strides[i]));
    phased.pads_before.push_back(taps[i] - 1);
    shape.push_back((x.shape()[i + 2] - 1) * strides[i] + span - options.pads_before[i] - options.pads_after[i]);
  }
  phased.pads_after = phased.pads_before;

  // Channels are ordered by group, then phase, then output, so that outputs stay adjacent in memory.
  Shape channels = strides;
  channels.insert(channels.begin(), groups);
  channels.emplace_back(group_outputs);
  Shape weight_shape{sym::product(channels), group_inputs};
  weight_shape.insert(weight_shape.end(), taps.begin(), taps.end());
  const Value weights = reindex(w, weight_shape, [&](const Coordinates& at) {
    const Coordinates channel = sym::unflatten(at[0], channels);
    Coordinates from{channel[0] * group_inputs + at[1], channel.back()};
    for (size_t i = 0; i < axes; ++i) {
      const Expr offset = (taps[i] - 1 - at[i + 2]) * strides[i] + channel[i + 1];
      from.push_back(select(equal(offset % options.dilations[i], 0), offset / options.dilations[i], -1));
    }
    return from;
  });

  const Value result = reindex(conv(x, weights, phased), shape, [&](Coordinates at) {
    Coordinates channel{at[1] / group_outputs};
    for (size_t i = 0; i < axes; ++i) {
      const Expr position = at[i + 2] + options.pads_before[i];
      channel.push_back(position % strides[i]);
      at[i + 2] = position / strides[i];
    }
    channel.push_back(at[1] % group_outputs);
    at[1] = sym::flatten(channel, channels);
    return at;
  });
  return known_as("conv_transpose", {x, w}, result, options);
}

}  // namespace treadle::ops
