#pragma once

#include "onnx/call.h"

// What the attention operators share. With heads, a tensor is [batch, head, token, feature].
namespace treadle::onnx {

/// From and to [batch, token, head * feature].
Value split_heads(const Value& x, int64_t heads);
Value merge_heads(const Value& x);

/// The attribute `scale`, or else one over the root of the features.
double score_scale(const Call& call, const Value& queries);

/// Turns the first pairs of features by the angles whose cosines and sines are in [position, pair] tables.
/// `positions` broadcast to [batch, token]. A pair is two neighbours if `interleaved`, or else half the turned features
/// apart.
Value rotate_features(const Value& x, const Value& cosines, const Value& sines, const Value& positions,
                      bool interleaved);

}  // namespace treadle::onnx
