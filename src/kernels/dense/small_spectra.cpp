// Eigenvalues and singular values of matrices that fit in shared memory, each by one team from start to finish.
#include <algorithm>
#include <cmath>

#include "kernels/dense/dense.h"
#include "kernels/dense/householder.h"
#include "kernels/dense/rotations.h"
#include "kernels/dense/scaling.h"

namespace treadle::kernels::dense {
namespace {

constexpr int most_small_sweeps = 60;

/// A member for each block of 2 by 2, and room for three matrices and a few vectors.
Teams spectrum_teams(const Index& count, const NumberType& type, int capacity) {
  return {count, capacity * capacity / 4, 3 * Team::shared_bytes(type, capacity, capacity) + type.bytes(4 * capacity)};
}

/// Sets `to` to the team's matrix, scaled and padded with zeros. Gives the scale, or NaN and a matrix of zeros.
Value load_scaled(const Team& team, const NumberInput& a, const Matrix& to) {
  const Builder& k = team.k;
  const Variable own = k.variable(k.value(to.type.dtype, 0));
  team.for_each(to, [&](const Index& i, const Index& j) {
    const Number element = a.load(k, {team.job, i, j}, team.exists && i < a.shape()[1] && j < a.shape()[2]);
    own.set(max(own.get(), larger_part(element)));
    to.store(i, j, element);
  });
  const Value largest = team.reduce(Reducer::max, own.get());
  const Value is_finite = ~is_nan(largest) & (largest < HUGE_VAL);
  const Value scale = scale_below(largest, to.type);
  team.for_each(to, [&](const Index& i, const Index& j) {
    to.store(i, j, choose(is_finite, to.load(i, j) / scale, to.type.of(k, 0)));
  });
  return select(is_finite, scale, NAN);
}

void set_to_identity(const Team& team, const Matrix& matrix) {
  team.for_each(matrix, [&](const Index& i, const Index& j) {
    matrix.store(i, j, matrix.type.of(team.k, equal(i, j).indicator()));
  });
}

/// Sweeps until no matrix of the workgroup needs it, with `refresh` setting `g` before each look at it. Gives whether
/// the team's own converged.
Value diagonalize(const Team& team, int capacity, const Coupling& coupling, const Matrix& g, const Matrix& vectors,
                  FunctionRef<void()> refresh) {
  const Builder& k = team.k;
  const Variable sweeps = k.variable(k.value(DType::i32, 0));
  const Variable is_coupled = k.variable(k.value(DType::i32, 0));
  team.sync();
  k.do_while([&] {
    refresh();
    is_coupled.set(0);
    team.for_each(g, [&](const Index& p, const Index& q) {
      // Only on the side where `sweep` looks, since rounding makes the two differ.
      const auto players = pairing(g.rows, p, q);
      k.when(p < g.rows - 1 && q < g.rows / 2,
             [&] { is_coupled.set(is_coupled.get() | cast(coupling.holds(g, players[0], players[1]), DType::i32)); });
    });
    const Value goes_on =
        (reduce_across(k, Reducer::max, is_coupled.get(), k.workgroup_size()) > 0) & (sweeps.get() < most_small_sweeps);
    k.barrier();
    k.when(goes_on, [&] { sweep(team, capacity, coupling, g, vectors); });
    sweeps.set(sweeps.get() + 1);
    return goes_on;
  });
  return equal(team.reduce(Reducer::max, is_coupled.get()), 0);
}

/// Where element `j` goes when the first `count` of `key` are put in ascending order.
Index place_in_order(const Builder& k, const Index& count, const Index& j, FunctionRef<Value(const Index&)> key) {
  const Variable before = k.variable(k.value(DType::i32, 0));
  const Value own = key(j);
  k.loop(count, [&](const Index& other) {
    before.set(before.get() + cast((key(other) < own) | (equal(key(other), own) & (other < j)), DType::i32));
  });
  return k.index(before.get(), count);
}

}  // namespace

int largest_small_spectrum(const Capabilities& capabilities, const NumberType& type) {
  int capacity = 32;
  while (capacity > 4 && !spectrum_teams(1, type, capacity).fit(capabilities)) capacity /= 2;
  return capacity;
}

void decompose_small_hermitian(Recipe& recipe, const EigenProblem& problem) {
  const NumberType type = problem.a.type();
  const Index& size = problem.a.shape()[1];
  const int capacity = capacity_for(recipe.hints(), size);
  for_each_team(recipe, "eigh", spectrum_teams(problem.a.shape()[0], type, capacity), [&](const Team& team) {
    const Builder& k = team.k;
    const Index even = round_up(size, 2);
    const Matrix g = team.shared(type, capacity, capacity).block(0, 0, even, even);
    const Matrix vectors =
        team.shared(type, capacity, capacity).block(0, 0, problem.vectors.is_wanted() ? size : 0, even);
    const Value scale = load_scaled(team, problem.a, g);
    set_to_identity(team, vectors);
    const Value converged = diagonalize(team, capacity, {false, type.epsilon() / 2}, g, vectors, [] {});

    const auto value_of = [&](const Index& j) { return g.load(j, j).real; };
    k.when(team.exists && team.rank < size, [&] {
      const Index place = place_in_order(k, size, team.rank, value_of);
      problem.values.store(k, {team.job, place}, select(converged, value_of(team.rank) * scale, NAN), true);
      k.loop(vectors.rows,
             [&](const Index& i) { problem.vectors.store(k, {team.job, i, place}, vectors.load(i, team.rank)); });
    });
  });
}

/// Rotations make the columns orthogonal. Their directions are u, but those of tiny columns are noise, so u comes from
/// a QR factorisation of them, which also completes it.
void decompose_small(Recipe& recipe, const SvdProblem& problem) {
  const NumberType type = problem.a.type();
  const Index& rows = problem.a.shape()[1];
  const Index& columns = problem.a.shape()[2];
  const int capacity = capacity_for(recipe.hints(), rows);
  for_each_team(recipe, "svd", spectrum_teams(problem.a.shape()[0], type, capacity), [&](const Team& team) {
    const Builder& k = team.k;
    const Index even = round_up(columns, 2);
    const Matrix room = team.shared(type, capacity, capacity);
    const Matrix g = room.block(0, 0, even, even);
    const Matrix both = team.shared(type, 2 * capacity, capacity);
    const Matrix x = both.block(0, 0, rows, even);
    const Matrix v = both.block(rows, 0, problem.v.is_wanted() ? columns : 0, even);
    const Value scale = load_scaled(team, problem.a, x);
    set_to_identity(team, v);
    const auto multiply_columns = [&] {
      team.for_each(g, [&](const Index& p, const Index& q) {
        const NumberVariable sum(k, type.of(k, 0));
        k.loop(rows, [&](const Index& i) { sum.set(multiply_add(conjugate(x.load(i, p)), x.load(i, q), sum.get())); });
        g.store(p, q, sum.get());
      });
      team.sync();
    };
    const Value converged = diagonalize(team, capacity, {true, 4 * type.epsilon()}, g,
                                        both.block(0, 0, rows + v.rows, even), multiply_columns);

    const Matrix norms = team.shared({type.dtype}, capacity, 1);
    team.for_each(columns, [&](const Index& j) { norms.store(j, 0, {sqrt(g.load(j, j).real)}); });
    team.sync();
    const Matrix sorted = room.block(0, 0, rows, columns);
    k.when(team.rank < columns, [&] {
      const Index place = place_in_order(k, columns, team.rank, [&](const Index& j) { return -norms.load(j, 0).real; });
      problem.values.store(k, {team.job, place}, select(converged, norms.load(team.rank, 0).real * scale, NAN),
                           team.exists);
      k.loop(v.rows,
             [&](const Index& i) { problem.v.store(k, {team.job, i, place}, v.load(i, team.rank), team.exists); });
      k.loop(rows, [&](const Index& i) { sorted.store(i, place, x.load(i, team.rank)); });
    });
    if (!problem.u.is_wanted()) return;

    team.sync();
    const Matrix u = both.block(0, 0, rows, problem.u.shape()[2]);
    factor_small_qr(team, capacity, sorted, u);
    team.for_each(u, [&](const Index& i, const Index& j) {
      const Value is_opposite = sorted.load(j, j, j < columns).real < 0;
      problem.u.store(k, {team.job, i, j}, choose(is_opposite, -u.load(i, j), u.load(i, j)), team.exists);
    });
  });
}

}  // namespace treadle::kernels::dense
