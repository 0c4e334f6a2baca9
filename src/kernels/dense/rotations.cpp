#include "kernels/dense/rotations.h"

namespace treadle::kernels::dense {
namespace {

/// The matrix [cosine, sine; -conj(sine), cosine]. The cosine of a small angle would round to 1, which makes vectors a
/// little longer with each rotation, so its distance from 1 is kept instead.
struct Rotation {
  Number sine;
  Value versine;

  /// Turns two elements of a row.
  std::array<Number, 2> operator()(const Number& p, const Number& q) const {
    return {p - multiply_add(conjugate(sine), q, p * versine), q + multiply_add(sine, p, q * -versine)};
  }
};

/// The smaller of the rotations that make element (p, q) vanish.
Rotation annihilating(const Matrix& g, const Index& p, const Index& q) {
  const Number off = g.load(p, q);
  const Value half_gap = (g.load(q, q).real - g.load(p, p).real) * 0.5;
  const Value reach = abs(half_gap) + hypotenuse(half_gap, magnitude(off));
  const Number tangent = off / select(half_gap < 0, -reach, reach);
  const Value squared = squared_magnitude(tangent);
  const Value secant = sqrt(squared + 1);
  return {tangent / secant, squared / fma(secant, secant, secant)};
}

}  // namespace

Value Coupling::holds(const Matrix& g, const Index& p, const Index& q) const {
  const Value a = abs(g.load(p, p).real);
  const Value b = abs(g.load(q, q).real);
  const Value off = magnitude(g.load(p, q));
  if (!is_gram) return off > max(max(a, b), 1) * tolerance;
  return (off > sqrt(a * b) * tolerance) & (min(a, b) > g.type.epsilon() * g.type.epsilon());
}

std::array<Index, 2> pairing(const Index& players, const Index& round, const Index& table) {
  const Index moving = players - 1;
  const Index ahead = round + table;
  const Index behind = round - table;
  return {select(equal(table, 0), moving, ahead - select(ahead >= moving, moving, 0)),
          behind + select(behind < 0, moving, 0)};
}

void sweep(const Team& team, int capacity, const Coupling& coupling, const Matrix& g, const Matrix& vectors) {
  const Builder& k = team.k;
  const Index tables = g.rows / 2;
  const Matrix sines = team.shared(g.type, capacity / 2, 1);
  const Matrix versines = team.shared({g.type.dtype}, capacity / 2, 1);
  const auto rotation_at = [&](const Index& table) {
    return Rotation{sines.load(table, 0), versines.load(table, 0).real};
  };
  const Number zero = g.type.of(k, 0);

  k.loop(g.rows - 1, [&](const Index& round) {
    team.for_each(tables, [&](const Index& table) {
      const auto [p, q] = pairing(g.rows, round, table);
      const Value turns = coupling.holds(g, p, q);
      const Rotation rotation = annihilating(g, p, q);
      sines.store(table, 0, choose(turns, rotation.sine, zero));
      versines.store(table, 0, {select(turns, rotation.versine, 0)});
    });
    team.sync();
    team.for_each(g.block(0, 0, tables, tables), [&](const Index& i, const Index& j) {
      const auto rows = pairing(g.rows, round, i);
      const auto columns = pairing(g.rows, round, j);
      const Rotation right = rotation_at(j);
      const Rotation left{conjugate(sines.load(i, 0)), versines.load(i, 0).real};
      const auto top = right(g.load(rows[0], columns[0]), g.load(rows[0], columns[1]));
      const auto bottom = right(g.load(rows[1], columns[0]), g.load(rows[1], columns[1]));
      const Value vanishes = not_equal(taxicab_size(right.sine), 0) & equal(i, j);
      for (const int side : {0, 1}) {
        const auto turned = left(top[side], bottom[side]);
        g.store(rows[side], columns[side], turned[side]);
        g.store(rows[1 - side], columns[side], choose(vanishes, zero, turned[1 - side]));
      }
    });
    team.for_each(vectors.block(0, 0, vectors.rows, tables), [&](const Index& row, const Index& table) {
      const auto columns = pairing(g.rows, round, table);
      const auto turned = rotation_at(table)(vectors.load(row, columns[0]), vectors.load(row, columns[1]));
      for (const int side : {0, 1}) vectors.store(row, columns[side], turned[side]);
    });
    team.sync();
  });
}

}  // namespace treadle::kernels::dense
