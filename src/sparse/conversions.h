#pragma once

#include "sparse/pattern.h"

namespace treadle::sparse {

/// Each place's position in the flattened dense matrix, in the narrowest type that holds them all.
Tensor keys_of(const Places& places, const Shape& shape);

struct Entries {
  Tensor keys;
  Tensor values;
};
/// Sorted, and with one entry for each key.
Entries merged(const Entries& entries);
/// As CSR, from entries that are merged.
Matrix assembled(const Shape& shape, const Entries& entries);

/// As CSR whose columns ascend in every row: `a` itself if it is that already.
Matrix canonical(const Matrix& a);

}  // namespace treadle::sparse
