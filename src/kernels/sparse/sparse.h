#pragma once

#include "kernels/family.h"
#include "kernels/number.h"

// Kernels on compressed rows. Every matrix has an entry, and its indices have been checked.
namespace treadle::kernels::sparse {

/// Row `i` has the entries from `offsets[i]` up to `offsets[i + 1]`.
struct Rows {
  Input offsets;
  Input indices;
  NumberInput values;
  Index columns;

  Index count() const { return offsets.shape[0] - 1; }
  const Index& entries() const { return indices.shape[0]; }

  Index start(const Builder& k, const Index& row, const Condition& guard = true) const {
    return k.index(offsets.load(k, {row}, guard), entries() + 1);
  }
  Index column(const Builder& k, const Index& entry, const Condition& guard = true) const {
    return k.index(indices.load(k, {entry}, guard), columns);
  }
};

inline void for_each_between(const Builder& k, const Index& begin, const Index& end,
                             FunctionRef<void(const Index&)> body) {
  k.loop(max(end - begin, 0), [&](const Index& step) { body(begin + step); });
}

/// Work is shared out along a path that visits each row's entries and then the row's end, in granules of this length.
constexpr int granule = 128;
constexpr int longest_short_row = 32;

/// y = a x, for dense matrices `x` and `y`. `granule_rows[i]` counts the rows that end before granule `i`, and its last
/// element counts them all.
struct ProductProblem {
  Rows a;
  Input granule_rows;
  bool has_long_rows = true;
  NumberInput x;
  NumberOutput y;
};
void multiply(Recipe& recipe, const ProductProblem& problem);

inline int longest_merged_row(const Capabilities& capabilities) { return capabilities.slow_compiler ? 8 : 32; }

/// The rows of a b, each made by merging rows of `b`, whose columns ascend. No row of `a` is longer than `longest_row`.
struct MergeProblem {
  Rows a;
  Rows b;
  int longest_row = 0;
};
void count_merged(Recipe& recipe, const MergeProblem& problem, const Output& lengths);
void merge(Recipe& recipe, const MergeProblem& problem, const Input& offsets, const Output& indices,
           const NumberOutput& values);

/// The rows `order[starts[i]]` up to `order[starts[i + 1]]` need only those of earlier levels.
struct Levels {
  Input order;
  Input starts;
  Index widest;
};

/// Solves a x = b. The entries outside the triangle are passed over.
struct SubstitutionProblem {
  Rows a;
  Levels levels;
  bool is_lower = true;
  bool has_unit_diagonal = false;
  NumberInput b;
  NumberOutput x;
};
void substitute(Recipe& recipe, const SubstitutionProblem& problem);

/// LU without fill, in the places of the entries. The columns ascend, and entry `diagonals[i]` is on the diagonal.
struct IncompleteLuProblem {
  Rows a;
  Levels levels;
  Input diagonals;
  NumberOutput factors;
};
void factor_incompletely(Recipe& recipe, const IncompleteLuProblem& problem);

}  // namespace treadle::kernels::sparse
