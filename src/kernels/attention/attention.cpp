#include "kernels/attention/attention.h"

#include <algorithm>

namespace treadle::kernels {

Coordinates AttentionProblem::at(const Index& batch, const Index& row, const Index& column) const {
  Coordinates position = sym::unflatten(batch, batch_shape());
  position.insert(position.end(), {row, column});
  return position;
}

bool has_fused_attention(DType dtype, const Index& key_features, const Index& value_features,
                         const Capabilities& capabilities) {
  const auto fits = [](const Index& features) { return features.constant() && within(features - 1, 128).always(); };
  return bit_width(dtype) == 16 && fits(key_features) && fits(value_features) && capabilities.known_fragment_layout &&
         capabilities.max_shared_bytes >= 48 << 10 &&
         std::ranges::count(capabilities.matrix_shapes, kernel::MatrixShape{16, 16, 16, dtype}) != 0;
}

void attention(Recipe& recipe, const AttentionProblem& problem) {
  build_best(recipe, "attention", problem, {&warpgroup_attention, &mma_attention});
}

}  // namespace treadle::kernels
