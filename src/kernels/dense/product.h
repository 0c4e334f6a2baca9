#pragma once

#include "kernels/dense/matrix.h"
#include "kernels/gemm/gemm.h"

namespace treadle::kernels::dense {

/// c -= a b, or c = a b, for blocks whose sizes may change from one turn of a repeat to the next. The blocks start on
/// whole runs of 16 bytes. Where the depth ends inside a run, one operand is zero and the other finite for the rest.
struct Product {
  enum class Effect : uint8_t { subtract, replace };

  Stack a;
  Stack b;
  Stack c;
  /// The rows, columns and depth to choose tiles for. They do not depend on the turn.
  Shape typical;
  Effect effect = Effect::subtract;
  bool may_split = false;  ///< The sizes only shrink or only grow, so the depth may be cut into parts.
  bool is_lower = false;   ///< Elements of `c` above the diagonal are of no use. It must lie by rows.
  bool tf32 = false;
};

void multiply(Recipe& recipe, const Product& product);
/// For operands that are not plain blocks. The tiles are chosen for `usual`.
void multiply(Recipe& recipe, const gemm::Problem& problem, const gemm::Sizes& usual, bool may_split);

/// When strips are taken in order, as the leaves of a recursion by halves: how many strips the half that ends with
/// strip number `strip` has. That half then updates the next as many.
inline Index finished_half(const Index& strip) { return (((strip + 1) ^ strip) + 1) / 2; }

}  // namespace treadle::kernels::dense
