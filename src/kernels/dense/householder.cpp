#include "kernels/dense/householder.h"

namespace treadle::kernels::dense {
namespace {

/// Puts beta and v in the place of a column, and gives tau.
Number make_reflection(const Team& team, const Matrix& x) {
  const Builder& k = team.k;
  const NumberType& type = x.type;
  const auto over_tail = [&](Reducer reducer, FunctionRef<Value(const Number&)> term) {
    const Variable total = k.variable(k.value(type.dtype, 0));
    team.for_each(x.rows - 1,
                  [&](const Index& i) { total.set(combine(reducer, total.get(), term(x.load(i + 1, 0)))); });
    return team.reduce(reducer, total.get());
  };
  const Number head = x.load(0, 0);
  const Value largest = over_tail(Reducer::max, [](const Number& element) { return taxicab_size(element); });
  const Value to_remove = max(largest, head.imaginary ? abs(*head.imaginary) : Value(0));
  const Value is_done = to_remove < type.smallest_normal();

  // Scaled, so that the squares neither overflow nor vanish. The `min` keeps a driver from squaring first.
  const Value scale = select(is_done, 1, max(to_remove, abs(head.real)));
  const auto scaled_square = [&](const Number& element) {
    return squared_magnitude(map_parts(element, [&](const Value& part) { return min(abs(part) / scale, 2); }));
  };
  const Value norm = sqrt(over_tail(Reducer::sum, scaled_square) + scaled_square(head));
  const Value beta = select(head.real < 0, norm, -norm);
  const Number difference = head / scale - type.of(k, beta);
  const Number factor = choose(is_done, type.of(k, 0), type.of(k, 1) / difference);

  team.sync();
  team.for_each(x.rows - 1, [&](const Index& i) { x.store(i + 1, 0, x.load(i + 1, 0) / scale * factor); });
  x.store(0, 0, type.of(k, select(is_done, head.real, beta * scale)), equal(team.rank, 0));
  team.sync();
  return choose(is_done, type.of(k, 0), -difference / beta);
}

/// Reflects the columns of `a` from `first` on. Gives each part of the team v^H times its column, before the change.
Number apply_reflection(const Team& team, int width, const Matrix& v, const Number& tau, const Matrix& a,
                        const Index& first) {
  const Builder& k = team.k;
  const int lanes = team.size / width;
  const Index column = team.rank / lanes;
  const Team part{k, lanes, team.rank % lanes, team.job, team.exists};
  const auto element = [&](const Index& i) { return choose(equal(i, 0), a.type.of(k, 1), v.load(i, 0)); };

  const NumberVariable sum(k, a.type.of(k, 0));
  k.when(column < a.columns, [&] {
    part.for_each(v.rows,
                  [&](const Index& i) { sum.set(multiply_add(conjugate(element(i)), a.load(i, column), sum.get())); });
  });
  const Number product = map_parts(sum.get(), [&](const Value& own) { return part.reduce(Reducer::sum, own); });
  const Number amount = -(tau * product);
  k.when(column >= first && column < a.columns, [&] {
    part.for_each(v.rows,
                  [&](const Index& i) { a.store(i, column, multiply_add(element(i), amount, a.load(i, column))); });
  });
  return product;
}

}  // namespace

Reflection Reflection::of(const Builder& k, const NumberType& type, const Number& head, const Value& tail_squares) {
  const Value to_remove = head.imaginary ? fma(*head.imaginary, *head.imaginary, tail_squares) : tail_squares;
  const Value is_done = to_remove < type.smallest_normal() / (type.epsilon() * type.epsilon());
  const Value norm = sqrt(select(is_done, 1, fma(head.real, head.real, to_remove)));
  const Value beta = select(head.real < 0, norm, -norm);
  const Number difference = head - type.of(k, beta);
  const Number zero = type.of(k, 0);
  return {select(is_done, head.real, beta), choose(is_done, zero, -difference / beta),
          choose(is_done, zero, conjugate(difference) / squared_magnitude(difference))};
}

void reflect_columns(const Team& team, int width, const Matrix& a, const Index& steps, RecordReflection record) {
  const int lanes = team.size / width;
  const Index column = team.rank / lanes;
  team.k.loop(steps, [&](const Index& step) {
    const Matrix v = a.block(step, step, a.rows - step, 1);
    const Number tau = make_reflection(team, v);
    const Number product =
        apply_reflection(team, width, v, conjugate(tau), a.block(step, 0, v.rows, a.columns), step + 1);
    team.k.when(equal(team.rank % lanes, 0) && column <= step,
                [&] { record(step, column, choose(equal(column, step), tau, product)); });
    team.sync();
  });
}

void factor_small_qr(const Team& team, int width, const Matrix& a, const std::optional<Matrix>& q) {
  const Builder& k = team.k;
  const Index steps = min(a.rows, a.columns);
  const Matrix taus = team.shared(a.type, width, 1);
  reflect_columns(team, width, a, steps, [&](const Index& step, const Index& earlier, const Number& value) {
    taus.store(step, 0, value, equal(earlier, step));
  });
  if (!q) return;
  team.for_each(*q, [&](const Index& i, const Index& j) { q->store(i, j, a.type.of(k, equal(i, j).indicator())); });
  team.sync();
  k.loop(steps, [&](const Index& undone) {
    const Index step = steps - 1 - undone;
    const Index rows = a.rows - step;
    apply_reflection(team, width, a.block(step, step, rows, 1), taus.load(step, 0), q->block(step, 0, rows, q->columns),
                     step);
    team.sync();
  });
}

}  // namespace treadle::kernels::dense
