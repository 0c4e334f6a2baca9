#include "onnx/operators/microsoft/heads.h"

#include <cmath>

#include "onnx/operators/common.h"

namespace treadle::onnx {

Value split_heads(const Value& x, int64_t heads) {
  require_rank(x, 3, 3, "a tensor of tokens");
  require(heads > 0, "the number of heads must be positive, got {}", heads);
  return swap_axes(reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads}), 1, 2);
}

Value merge_heads(const Value& x) {
  return reshape(swap_axes(x, 1, 2), {x.shape()[0], x.shape()[2], x.shape()[1] * x.shape()[3]});
}

double score_scale(const Call& call, const Value& queries) {
  const double given = call.real("scale", 0);
  return given != 0 ? given : 1 / std::sqrt(static_cast<double>(hints().fix(queries.shape().back())));
}

Value rotate_features(const Value& x, const Value& cosines, const Value& sines, const Value& positions,
                      bool interleaved) {
  require_rank(cosines, 2, 2, "cos_cache");
  const int64_t pairs = hints().fix(cosines.shape()[1]);
  const Expr& features = x.shape()[3];
  require(pairs > 0 && hints().decide(features >= 2 * pairs), "cos_cache of shape {} does not suit heads of shape {}",
          describe(cosines.shape()), describe(x.shape()));
  const Value turned = widen(slice(x, 3, 0, 2 * pairs));
  const int64_t distance = interleaved ? 1 : pairs;
  const auto is_second = [&](const Expr& feature) { return feature / distance % 2; };
  const Value partners = reindex(turned, turned.shape(), [&](Coordinates at) {
    at[3] += distance * (1 - 2 * is_second(at[3]));
    return at;
  });
  const auto looked_up = [&](const Value& table) {
    const Value by_feature =
        reindex(conform(table, cosines.shape(), "sin_cache"), {cosines.shape()[0], 2 * pairs},
                [&](const Coordinates& at) { return Coordinates{at[0], interleaved ? at[1] / 2 : at[1] % pairs}; });
    return widen(take(by_feature, expand_dims(broadcast_to(positions, {x.shape()[0], x.shape()[2]}), {1}), 0));
  };
  const Value signs =
      from_formula(turned.dtype(), {2 * pairs}, [&](const Coordinates& at) { return 2 * is_second(at[0]) - 1; });
  const Value y = turned * looked_up(cosines) + partners * signs * looked_up(sines);
  return concat({cast(y, x.dtype()), slice(x, 3, 2 * pairs, features - 2 * pairs)}, 3);
}

}  // namespace treadle::onnx
