#include "ops/random.h"

#include <numbers>

#include "base/error.h"
#include "graph/known.h"
#include "graph/primitives/philox.h"
#include "ops/elementwise.h"

namespace treadle::ops {

Value random_key(uint64_t seed) { return graph::from_known({DType::u32, {2}}, {seed & UINT32_MAX, seed >> 32}); }

Value random_bits(const Shape& shape, const Value& key, int word) {
  for (const Expr& size : shape)
    require(hints().decide(size >= 0), "the shape {} has a negative size", describe(shape));
  return apply_primitive(graph::Philox(word), {key}, {DType::u32, shape});
}

Value random_uniform(const Shape& shape, const Value& key, int word) {
  return cast(random_bits(shape, key, word) >> 8, DType::f32) * 0x1p-24;
}

/// Box and Muller's transform.
Value random_normal(const Shape& shape, const Value& key) {
  return sqrt(-2 * log(1 - random_uniform(shape, key, 0))) * cos(2 * std::numbers::pi * random_uniform(shape, key, 1));
}

}  // namespace treadle::ops
