// Cuppen's method. The matrix is torn into single elements, and each level joins pairs of halves: it finds the spectrum
// of their eigenvalues, the poles, plus rho z z^T, for the weights z. Gu and Eisenstat's corrected weights keep the
// vectors orthogonal.
//
// Nothing is deflated, so that no size depends on the data. Instead, weights are raised to a floor, and each pole
// stands for itself plus its place times a tiny spacing, which parts equal ones. Both change the matrix by under an
// epsilon.
#include "kernels/dense/divide_and_conquer.h"

#include <algorithm>
#include <cmath>

#include "kernels/dense/product.h"
#include "kernels/dense/team.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels::dense {
namespace {

/// The rows of the table that a level's kernels hand on. Places are kept as floats.
enum class Entry : uint8_t {
  // By the halves' eigenvalues.
  pole,
  place,
  corrected_weight,
  // By place.
  sorted_pole,
  sorted_weight,
  // By root, which is kept as an offset from the nearer pole.
  origin,
  origin_place,
  offset,
  vector_scale,
  value,
  count
};

struct Conquest {
  Stack bands;
  Stack table;
  Stack vectors;  ///< Of this level and the next.
  int leaves;     ///< A power of two. Each has one element or none.
  bool wants_vectors;
};

/// Two halves and the element that joins them, inside a kernel.
class Join {
 public:
  Join(const Builder& k, const Conquest& conquest, const Index& matrix, const Index& first_leaf, const Index& half)
      : k_(k), type_(conquest.bands.type), table_(conquest.table.in(k, matrix)) {
    const Index& size = conquest.bands.columns;
    const auto boundary = [&](int halves) {
      return k.index(k.value(DType::i32, (first_leaf + halves * half) * size / conquest.leaves), size + 1);
    };
    start = boundary(0);
    middle = boundary(1);
    end = boundary(2);
    coupling = conquest.bands.load(k, {matrix, 1, middle}, start < middle && middle < end).real;
    spacing_ = k.value(type_.dtype, type_.epsilon() / (8 * conquest.leaves));
  }

  Index start;
  Index middle;
  Index end;
  Value coupling;

  /// Then the poles are the eigenvalues, exactly.
  Value is_split() const { return abs(coupling) < type_.epsilon() / 8; }
  Value rho() const { return select(is_split(), 1, abs(coupling)); }

  Value operator()(Entry entry, const Index& i, const Condition& guard = true) const {
    return table_.load(static_cast<int>(entry), i, guard).real;
  }
  void set(Entry entry, const Index& i, const Value& value, const Condition& guard) const {
    table_.store(static_cast<int>(entry), i, {value}, guard);
  }

  struct Point {
    Value pole;
    Value place;
  };
  Point sorted(const Index& i) const { return {(*this)(Entry::sorted_pole, i), k_.value(type_.dtype, i)}; }
  Point unsorted(const Index& i, const Condition& guard = true) const {
    return {(*this)(Entry::pole, i, guard), (*this)(Entry::place, i, guard)};
  }
  Point origin(const Index& j, const Condition& guard = true) const {
    return {(*this)(Entry::origin, j, guard), (*this)(Entry::origin_place, j, guard)};
  }

  /// a - b. Both terms have one sign, so it is accurate however small.
  Value gap(const Point& a, const Point& b) const { return fma(a.place - b.place, spacing_, a.pole - b.pole); }
  Value above_root(const Point& a, const Index& j, const Condition& guard = true) const {
    return gap(a, origin(j, guard)) - (*this)(Entry::offset, j, guard);
  }

  /// Over the join's elements.
  Value reduce(const Team& team, Reducer reducer, FunctionRef<Value(const Index&)> term) const {
    const Variable total = k_.variable(identity(k_, reducer, type_.dtype));
    team.for_each(end - start, [&](const Index& i) { total.set(combine(reducer, total.get(), term(start + i))); });
    return team.reduce(reducer, total.get());
  }

 private:
  const Builder& k_;
  NumberType type_;
  Matrix table_;
  Value spacing_;
};

class Level {
 public:
  Level(Recipe& recipe, const Conquest& conquest, const Index& number)
      : recipe_(recipe), conquest_(conquest), type_(conquest.bands.type), number_(number) {
    Index power = 1;
    for (int level = 0; 2 << level < conquest.leaves; ++level) power += select(number > level, 1 << level, 0);
    joins_ = max(conquest.leaves / (2 * power), 1);
    half_ = max(conquest.leaves / (2 * joins_), 1);
  }

  void run() const {
    for_each_element("sort_poles", &Level::sort_pole);
    for_each_element("secular_roots", &Level::find_root);
    for_each_element("correct_weights", &Level::correct_weight);
    for_each_element("scale_vectors", &Level::scale_vector);
    multiply_vectors();
  }

 private:
  struct Element {
    const Team& team;
    const Join& join;
    Index matrix;
    Index i;

    void set(Entry entry, const Value& value) const { join.set(entry, i, value, team.exists && equal(team.rank, 0)); }
  };

  void for_each_element(std::string_view name, void (Level::*work)(const Element&) const) const {
    const Capabilities& capabilities = recipe_.capabilities();
    const Index& size = conquest_.bands.columns;
    const Index jobs = conquest_.bands.count * size;
    const int team_size = capabilities.simd_loops ? 1 : std::max(capabilities.subgroup_width, 1);
    for_each_team(recipe_, name, {jobs, team_size}, [&](const Team& team) {
      const Index job = min(team.job, jobs - 1);
      const Index leaf = ((job % size + 1) * conquest_.leaves - 1) / size;
      const Join join(team.k, conquest_, job / size, leaf / (2 * half_) * 2 * half_, half_);
      (this->*work)({team, join, job / size, job % size});
    });
  }

  Matrix vectors(const Builder& k, const Index& matrix, int levels_on) const {
    return conquest_.vectors.in(k, (number_ + levels_on) % 2 * conquest_.bands.count + matrix);
  }

  void sort_pole(const Element& element) const {
    const Builder& k = element.team.k;
    const Join& join = element.join;
    const Index& i = element.i;
    const Value pole = join(Entry::value, i);
    const Value place = join.reduce(element.team, Reducer::sum, [&](const Index& other) {
      return cast((join(Entry::value, other) < pole) | (equal(join(Entry::value, other), pole) & (other < i)),
                  type_.dtype);
    }) + join.start;
    element.set(Entry::pole, pole);
    element.set(Entry::place, place);

    const Condition is_left = i < join.middle;
    const Index row = conquest_.wants_vectors ? join.middle - is_left.indicator() : is_left.indicator();
    const Value given = vectors(k, element.matrix, 0).load(row, i).real;
    const Value size = max(abs(given), type_.epsilon() / (8 * std::sqrt(conquest_.leaves)));
    const Element sorted{element.team, join, element.matrix, k.index(cast(place, DType::i32), conquest_.bands.columns)};
    sorted.set(Entry::sorted_pole, pole);
    sorted.set(Entry::sorted_weight, select((given < 0) ^ ((join.coupling < 0) & is_left), -size, size));
  }

  /// Bisects the bits of the offset, which takes a fixed number of steps to find it to the last one.
  void find_root(const Element& element) const {
    const Builder& k = element.team.k;
    const Join& join = element.join;
    const Value reciprocal = 1 / join.rho();
    const auto secular = [&](const Join::Point& origin, const Value& offset) {
      return reciprocal + join.reduce(element.team, Reducer::sum, [&](const Index& i) {
        const Value weight = join(Entry::sorted_weight, i);
        return weight * weight / (join.gap(join.sorted(i), origin) - offset);
      });
    };
    const Condition is_last = element.i + 1 >= join.end;
    const Join::Point below = join.sorted(element.i);
    const Join::Point above = join.sorted(min(element.i + 1, join.end - 1));
    // The squares of the weights add up to 2.
    const Value reach = select(is_last, join.rho() * 3, join.gap(above, below) * 0.5);
    const Value is_above = (secular(below, reach) < 0) & !is_last & ~join.is_split();
    const Join::Point origin{select(is_above, above.pole, below.pole), select(is_above, above.place, below.place)};

    const DType bits = type_.dtype == DType::f64 ? DType::i64 : DType::i32;
    const auto offset_of = [&](const Value& pattern) {
      return select(is_above, -bitcast(pattern, type_.dtype), bitcast(pattern, type_.dtype));
    };
    const Variable near = k.variable(bitcast(k.value(type_.dtype, type_.smallest_normal()), bits));
    const Variable far = k.variable(bitcast(reach, bits));
    k.loop(bit_width(bits) - 1, [&](const Index&) {
      const Value between = far.get() - ((far.get() - near.get()) >> 1);
      const Value is_past = (secular(origin, offset_of(between)) > 0) ^ is_above;
      near.set(select(is_past, near.get(), between));
      far.set(select(is_past, between, far.get()));
    });
    element.set(Entry::origin, origin.pole);
    element.set(Entry::origin_place, origin.place);
    element.set(Entry::offset, offset_of(far.get()));
    // Between its poles, so that the values ascend.
    const Value value = clamp(origin.pole + offset_of(far.get()), below.pole, select(is_last, HUGE_VAL, above.pole));
    element.set(Entry::value, select(join.is_split(), origin.pole, value));
  }

  /// The weight for which the roots that were found are exact.
  void correct_weight(const Element& element) const {
    const Join& join = element.join;
    const Join::Point own = join.unsorted(element.i);
    const Index place = element.team.k.index(cast(own.place, DType::i32), conquest_.bands.columns);
    const Value others = join.reduce(element.team, Reducer::product, [&](const Index& j) {
      return select(equal(j, place), 1, join.above_root(own, j) / join.gap(own, join.sorted(j)));
    });
    const Value size = sqrt(abs(others * (join.above_root(own, place) / join.rho())));
    element.set(Entry::corrected_weight, select(join(Entry::sorted_weight, place) < 0, -size, size));
  }

  void scale_vector(const Element& element) const {
    const Join& join = element.join;
    // No pole is nearer than this, so no square overflows.
    const Value nearest = abs(join(Entry::offset, element.i));
    const Value squares = join.reduce(element.team, Reducer::sum, [&](const Index& i) {
      const Value term = join(Entry::corrected_weight, i) * (nearest / join.above_root(join.unsorted(i), element.i));
      return term * term;
    });
    element.set(Entry::vector_scale, nearest / sqrt(squares));
  }

  /// One half's part of a product. A half with no element borrows the other's, whose first element is also its last.
  struct Side {
    Join join;
    Index matrix;
    Index first;
    Index end;
    Index first_row;
    Index end_row;
  };

  Side side_of(const Builder& k, const Index& batch) const {
    const Index matrix = batch / 2 / joins_;
    const Join join(k, conquest_, matrix, batch / 2 % joins_ * 2 * half_, half_);
    const Condition is_left = equal(batch % 2, 0);
    const auto opaque = [&](const Value& value) {
      return k.index(k.value(DType::i32, value), conquest_.bands.columns + 1);
    };
    const Index first = opaque(select(is_left || equal(join.middle, join.end), join.start, join.middle));
    const Index end = opaque(select(is_left && join.start < join.middle, join.middle, join.end));
    if (!conquest_.wants_vectors) return {join, matrix, first, end, batch % 2, batch % 2 + 1};
    return {join,
            matrix,
            first,
            end,
            opaque(select(is_left, join.start, join.middle)),
            opaque(select(is_left, join.middle, join.end))};
  }

  /// The join's own vectors are computed as they are loaded.
  void multiply_vectors() const {
    const auto own_vectors = [&](const Builder& k, const Index& batch, const Index& root, const Index& depth,
                                 const Condition& guard) {
      const Side side = side_of(k, batch);
      const Join& join = side.join;
      const Index i = min(side.first + depth, side.end - 1);
      const Index j = min(join.start + root, join.end - 1);
      const Join::Point pole = join.unsorted(i);
      const Value element =
          join(Entry::corrected_weight, i) * (join(Entry::vector_scale, j) / join.above_root(pole, j));
      return select(guard && side.first + depth < side.end,
                    select(join.is_split(), cast(equal(pole.place, j), type_.dtype), element), 0);
    };
    const auto of_half = [&](const Builder& k, const Index& batch, const Index& row, const Index& depth,
                             const Condition& guard) {
      const Side side = side_of(k, batch);
      const Condition exists = guard && side.first + depth < side.end && side.first_row + row < side.end_row;
      return vectors(k, side.matrix, 0).load(side.first_row + row, side.first + depth, exists).real;
    };
    const auto store = [&](const Builder& k, const Index& batch, const Index& root, const Index& row,
                           const Value& value, const Condition& guard) {
      const Side side = side_of(k, batch);
      const Index j = side.join.start + root;
      const Condition exists = guard && j < side.join.end && side.first_row + row < side.end_row;
      vectors(k, side.matrix, 1).store(side.first_row + row, j, {value}, exists);
    };
    const Index& count = conquest_.bands.count;
    const Index& size = conquest_.bands.columns;
    const Index longest = ceil_div(half_ * size, conquest_.leaves);
    const auto rows = [&](const Index& of_whole) { return conquest_.wants_vectors ? of_whole : 1; };
    // Larger tiles leave no registers for computing an operand.
    multiply(recipe_,
             {{count * joins_ * 2, 2 * longest, rows(longest), longest, type_.dtype},
              {true, own_vectors},
              {false, of_half},
              store},
             {count * ceil_div(size, 2), 64, rows(64), size, type_.dtype}, false);
  }

  Recipe& recipe_;
  const Conquest& conquest_;
  NumberType type_;
  Index number_;
  Index joins_;
  Index half_;  ///< In leaves.
};

}  // namespace

TridiagonalSpectrum decompose_tridiagonal(Recipe& recipe, const Stack& bands, bool wants_vectors) {
  const NumberType& type = bands.type;
  const Index& size = bands.columns;
  int levels = 1;
  while (recipe.hints().decide(size > 1 << levels)) ++levels;
  recipe.cover(size * (1 << levels));
  const Conquest conquest{
      bands, Stack::scratch(recipe, type, {bands.count, static_cast<int>(Entry::count), size}, Stack::Order::by_rows),
      Stack::scratch(recipe, type, {2 * bands.count, wants_vectors ? size : 2, size}, Stack::Order::by_columns),
      1 << levels, wants_vectors};
  const Stack values = conquest.table.block(static_cast<int>(Entry::value), 0, 1, size);

  for_each_invocation(recipe, "tear", {bands.count, size}, [&](const Builder& k, const Coordinates& at) {
    const Index& i = at[1];
    const Matrix given = bands.in(k, at[0]);
    const Value couplings = abs(given.load(1, i).real) + abs(given.load(1, i + 1, i + 1 < size).real);
    values.in(k, at[0]).store(0, i, {given.load(0, i).real - couplings});
    for (const Index& row : wants_vectors ? Shape{i} : Shape{0, 1})
      conquest.vectors.in(k, at[0]).store(row, i, type.of(k, 1));
  });
  recipe.repeat(levels, [&](const Index& number) { Level(recipe, conquest, number).run(); });

  Stack vectors = conquest.vectors;
  vectors.count = bands.count;
  vectors.place = [all = vectors.place, first = levels % 2 * bands.count](
                      const Index& matrix, const Index& i, const Index& j) { return all(first + matrix, i, j); };
  return {values, vectors};
}

}  // namespace treadle::kernels::dense
