#pragma once

#include "kernels/family.h"

namespace treadle::kernels::sorting {

/// Keys travel as their bits, in an unsigned word, so that they arrive unchanged.
class KeyCode {
 public:
  KeyCode(DType dtype, bool descending) : dtype_(dtype), descending_(descending) {}

  DType word() const { return bit_width(dtype_) == 64 ? DType::u64 : DType::u32; }
  /// Of a rank.
  int bits() const { return dtype_ == DType::boolean ? 1 : bit_width(dtype_); }

  Value encode(const Value& key) const;
  Value decode(const Value& word) const;
  /// An unsigned integer that ascends in the order wanted.
  Value rank(const Value& word) const;

 private:
  DType dtype_;
  bool descending_;
};

struct Item {
  Value key;    ///< Encoded.
  Value value;  ///< Unless only keys are sorted.
};

/// A sort, as the rows of a matrix.
struct Rows {
  using Load = std::function<Value(const Builder& k, const Index& row, const Index& place, const Condition& guard)>;

  Index count;
  Index length;
  Index kept;  ///< The places that `store` takes; it passes over the others.
  KeyCode code;
  std::optional<DType> value_type;

  Load load_key;
  Load load_value;
  std::function<void(const Builder& k, const Index& row, const Index& place, const Item& item, const Condition& guard)>
      store;
};

void sort_rows(Recipe& recipe, const Rows& rows);

extern const Variant<Rows> counting_sort;
extern const Variant<Rows> resident_sort;
extern const Variant<Rows> select_sort;
extern const Variant<Rows> onesweep_sort;
extern const Variant<Rows> radix_sort;

}  // namespace treadle::kernels::sorting
