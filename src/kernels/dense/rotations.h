#pragma once

#include "kernels/dense/team.h"

// Jacobi's method, on a small Hermitian matrix in shared memory.
namespace treadle::kernels::dense {

/// Tells which elements off the diagonal are worth a rotation, in a matrix that was scaled to have elements near 1.
struct Coupling {
  /// A Gram matrix is judged by its columns' cosines, unless a column is negligible. Any other is judged by the
  /// element's size, against 1 and its neighbours on the diagonal.
  bool is_gram = false;
  double tolerance = 0;

  Value holds(const Matrix& g, const Index& p, const Index& q) const;
};

/// The two players at a table in a round of a tournament. All of an even number meet once in `players - 1` rounds.
std::array<Index, 2> pairing(const Index& players, const Index& round, const Index& table);

/// Rotates each pair of rows and columns of `g` once, and the columns of `vectors` alike. `g` has an even size, of at
/// most `capacity`. A row and column of zeros stay as they are.
void sweep(const Team& team, int capacity, const Coupling& coupling, const Matrix& g, const Matrix& vectors);

}  // namespace treadle::kernels::dense
