#pragma once

#include "kernels/sparse/sparse.h"

// What the variants of the product share.
namespace treadle::kernels::sparse {

/// Sums for `width` neighbouring columns of a row of `y`.
class Sums {
 public:
  Sums(const Builder& k, const ProductProblem& problem, Index first_column, int width);

  /// Adds the products of the entries from `begin` up to `end`.
  void add_entries(const Index& begin, const Index& end) const;
  void for_each(FunctionRef<void(const Index& column, const Number& sum)> use) const;

 private:
  const Builder& k_;
  const ProductProblem& problem_;
  Index first_column_;
  std::vector<NumberVariable> sums_;
};

/// Equal stretches of the path. A tile writes the rows that end in it. Where rows are short it sums them whole. Else it
/// sets aside its parts of its first row and of the row that goes on, and a later kernel adds those up.
class Tiles {
 public:
  struct Tile {
    Index number;
    Index first_row;
    Index end_row;
    Index first_entry;
    Index end_entry;
  };

  Tiles(Recipe& recipe, const ProductProblem& problem, int granules);

  const Index& count() const { return count_; }
  Tile at(const Builder& k, const Index& number) const;

  /// The rows that the tile has a sum for, from its first.
  Index rows_of(const Tile& tile) const { return tile.end_row - tile.first_row + (problem_.has_long_rows ? 1 : 0); }
  /// Where the tile's part of a row begins, which is where that of the row before ends.
  Index start(const Builder& k, const Tile& tile, const Index& row) const;
  void store(const Builder& k, const Tile& tile, const Index& row, const Index& column, const Number& sum) const;

  /// Follows the tiles' own kernel. `team` invocations share the work for a sum.
  void join_parts(Recipe& recipe, int team) const;

 private:
  Index rows_before(const Builder& k, const Index& tile) const;
  Index entries_before(const Builder& k, const Index& tile) const;
  Index place_of_part(const Index& tile, const Condition& goes_on, const Index& column) const;

  const ProductProblem& problem_;
  int granules_;
  Index count_;
  Memory parts_;
};

extern const Variant<ProductProblem> stream_product;

}  // namespace treadle::kernels::sparse
