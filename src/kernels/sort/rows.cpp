#include "kernels/sort/rows.h"

#include "base/format.h"
#include "base/scalar.h"

namespace treadle::kernels::sorting {
namespace {

DType unsigned_like(DType dtype) {
  switch (bit_width(dtype)) {
    case 8: return DType::u8;
    case 16: return DType::u16;
    case 32: return DType::u32;
    default: return DType::u64;
  }
}

}  // namespace

Value KeyCode::encode(const Value& key) const {
  if (dtype_ == DType::boolean) return cast(key, word());
  if (is_float(dtype_)) return widen(bitcast(cast(key, dtype_), unsigned_like(dtype_)));
  return widen(cast(key, unsigned_like(dtype_)));
}

Value KeyCode::decode(const Value& word) const {
  return widen(is_float(dtype_) ? bitcast(cast(word, unsigned_like(dtype_)), dtype_) : cast(word, dtype_));
}

Value KeyCode::rank(const Value& word) const {
  const uint64_t sign = uint64_t{1} << (bits() - 1);
  const uint64_t all = sign | (sign - 1);
  Value ascending = is_signed_integer(dtype_) ? word ^ sign : word;
  if (is_float(dtype_)) {
    // Counted up from minus infinity, the zeros meet and negative NaNs wrap around to beyond the positive ones.
    const uint64_t infinity = Scalar::highest(dtype_).bits;
    const int width = bit_width(word.dtype());
    const Value leading = bitcast(word << (width - bits()), width == 64 ? DType::i64 : DType::i32);
    const Value negative = bitcast(leading >> (width - 1), word.dtype());
    ascending = min(((word & (sign - 1)) ^ negative) - negative + infinity, 2 * infinity + 1);
  }
  return descending_ ? ascending ^ all : ascending;
}

void sort_rows(Recipe& recipe, const Rows& rows) {
  recipe.cover(rows.count * rows.length);
  const runtime::ProblemKey key{
      formatted("{}-bit keys, {}-bit values", rows.code.bits(), rows.value_type ? bit_width(*rows.value_type) : 0),
      {{"rows", rows.count}, {"length", rows.length}, {"kept", rows.kept}}};
  build_best(recipe, "sort", rows, {&counting_sort, &resident_sort, &select_sort, &onesweep_sort, &radix_sort}, key);
}

}  // namespace treadle::kernels::sorting
