#pragma once

#include "ops/value.h"

// Each element depends only on the key and its position. A key is uint32[2].
namespace treadle::ops {

Value random_key(uint64_t seed);

/// uint32. Each of the four `word`s is independent of the others.
Value random_bits(const Shape& shape, const Value& key, int word = 0);

/// float32, from 0 up to but not including 1.
Value random_uniform(const Shape& shape, const Value& key, int word = 0);
/// float32, with mean 0 and deviation 1.
Value random_normal(const Shape& shape, const Value& key);

}  // namespace treadle::ops
