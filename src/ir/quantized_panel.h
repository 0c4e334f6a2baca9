#pragma once

#include <cstdint>

namespace treadle::ir {

/// Quantised weights for `width` neighbouring columns of a product, as rows of 32-bit words with a word for each
/// column. The table comes first, if there is one. Each block of the depth then has a row of float32 scales, a row of
/// float32 zero points if there are any, and rows of codes, with the first code in a word's lowest bits.
///
/// A weight is its scale times either the table's entry for its code, or its code less its zero point.
struct QuantizedPanel {
  int32_t block = 0;  ///< The codes that share a scale: a whole number of words.
  uint8_t bits = 0;   ///< 4 or 8, or 2 without a table.
  uint8_t width = 0;
  bool has_zeros = false;  ///< If not, every zero point is `middle()`.
  bool has_table = false;

  constexpr int codes_per_word() const { return 32 / bits; }
  constexpr int middle() const { return 1 << (bits - 1); }
  constexpr int table_rows() const { return has_table ? ((1 << bits) + width - 1) / width : 0; }
  constexpr int header_rows() const { return has_zeros ? 2 : 1; }
  constexpr int block_rows() const { return header_rows() + block / codes_per_word(); }
};

}  // namespace treadle::ir
