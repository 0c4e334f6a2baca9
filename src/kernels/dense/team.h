#pragma once

#include "kernels/dense/matrix.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels::dense {

/// Neighbouring invocations that share a job. All the teams of a workgroup must take the same path through the calls
/// that wait for members, and a loop that has one of those must have a `sync` too.
struct Team {
  const Builder& k;
  int size;
  Index rank;
  Index job;
  Condition exists;  ///< The last workgroup may have teams to spare.

  /// Shares out 0 to `count - 1` among the members.
  void for_each(const Index& count, FunctionRef<void(const Index&)> body) const;
  /// The same for the positions in a matrix, down its columns.
  void for_each(const Matrix& matrix, FunctionRef<void(const Index& row, const Index& column)> body) const;

  /// Orders the members' accesses to shared memory, and to global memory too if the team is the workgroup.
  void sync() const;
  Value reduce(Reducer reducer, const Value& value) const { return reduce_across(k, reducer, value, size); }
  /// Sums each of `values` over the members. The result gives the sum with any number.
  std::function<Value(const Index& which)> sum_each(std::vector<Value> values) const;

  /// A matrix of the team's own. Neither its rows nor its columns fall in one bank.
  Matrix shared(const NumberType& type, int rows, int columns) const;
  static int64_t shared_bytes(const NumberType& type, int rows, int columns);
};

/// Brings each member a row of a matrix, through shared memory, so that neighbours touch neighbours in global memory.
class HeldRows {
 public:
  HeldRows(const Team& team, const NumberType& type, int rows, int columns);

  /// Members past the last row get zeros.
  std::vector<Number> load(FunctionRef<Number(const Index& row, const Index& column)> element) const;
  /// The member's row becomes row `place`. A `sync` must lie between this and `load`.
  void store(const Index& place, const std::vector<Number>& row,
             FunctionRef<void(const Index& row, const Index& column, const Number&)> write) const;

 private:
  const Team& team_;
  int rows_;
  int columns_;
  Matrix transposed_;
};

struct Teams {
  Index jobs;
  int size;                     ///< A power of two.
  int64_t shared_bytes = 0;     ///< For each, reductions aside.
  int resident_workgroups = 0;  ///< As in `LaunchShape`.

  bool fit(const Capabilities& capabilities) const;
};

void for_each_team(Recipe& recipe, std::string_view name, const Teams& teams, FunctionRef<void(const Team&)> body);

/// The longest side of a matrix for kernels that unroll their loops over it.
inline int longest_unrolled(const Capabilities& capabilities) { return capabilities.slow_compiler ? 8 : 32; }
/// The power of two, from 4 up, that a small size is built for.
int capacity_for(sym::Hints& hints, const Index& size);
/// The size of a team that has a strip of this height to itself.
int strip_team_size(Recipe& recipe, const Index& rows);

}  // namespace treadle::kernels::dense
