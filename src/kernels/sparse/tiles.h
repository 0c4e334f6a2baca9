#pragma once

#include "kernels/sparse/sparse.h"

// What the variants of the product share.
namespace treadle::kernels::sparse {

/// Sums for `width` neighbouring columns of a row of `y`.
class Sums {
 public:
  Sums(const Builder& k, const ProductProblem& problem, Index first_column, int width);

  /// Adds the products of the entries `begin`, `begin + stride` and so on, below `end`.
  void add_entries(const Index& begin, const Index& end, int stride, int batch) const;
  void add(FunctionRef<Number(const Index& column)> term) const;
  void for_each(FunctionRef<void(const Index& column, const Number& sum)> use) const;

 private:
  const Builder& k_;
  const ProductProblem& problem_;
  Index first_column_;
  std::vector<NumberVariable> sums_;
};

/// Equal stretches of the path. A tile writes the rows that end in it. Where rows are short it sums them whole; else
/// an earlier kernel leaves a carry for the part of each tile whose row ends later.
class Tiles {
 public:
  struct Tile {
    Index first_row;
    Index end_row;
    Index first_entry;
  };

  /// `team` invocations share the work for a carry.
  Tiles(Recipe& recipe, const ProductProblem& problem, int granules, int team);

  const Index& count() const { return count_; }
  Tile at(const Builder& k, const Index& tile) const;

  /// The carries from this tile up to the one that `row` ends in are part of its sum.
  Index first_tile_of(const Builder& k, const Index& row) const;
  Number carry(const Builder& k, const Index& tile, const Index& column, const Condition& guard = true) const;

 private:
  Index rows_before(const Builder& k, const Index& tile) const;
  Index entries_before(const Builder& k, const Index& tile) const;
  void find_carries(Recipe& recipe, int team);

  const ProductProblem& problem_;
  int granules_;
  Index count_;
  Memory carries_;
};

Number sum_across(const Builder& k, const Number& number, int team);
/// How many loads an invocation has under way at once.
inline int load_batch(const Capabilities& capabilities) {
  return capabilities.slow_compiler || capabilities.simd_loops ? 1 : 4;
}

extern const Variant<ProductProblem> stream_product;

}  // namespace treadle::kernels::sparse
