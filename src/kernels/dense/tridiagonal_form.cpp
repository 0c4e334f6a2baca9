// Householder's reduction, with one launch and one pass over the matrix for each column. A pass applies the reflection
// of the column before, and multiplies the result by the next column as it stands. The next launch scales that product,
// once it knows the column's norm.
#include "kernels/dense/tridiagonal_form.h"

#include <algorithm>

#include "ir/assembler.h"
#include "kernels/dense/householder.h"
#include "kernels/dense/product.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels::dense {
namespace {

/// a conj(b), rounded so that trading them gives just its conjugate. That keeps the matrix exactly Hermitian.
Number outer_term(const Number& a, const Number& b) {
  if (!a.imaginary) return {a.real * b.real};
  return {a.real * b.real + *a.imaginary * *b.imaginary, *a.imaginary * b.real - a.real * *b.imaginary};
}

struct Reduction {
  Stack a;
  Stack carried;  ///< The column and its product with the matrix, as rows, for two turns.
  Stack bands;
  Stack taus;
  std::optional<Stack> vectors;
  int rows;  ///< That a team takes.
  int run;   ///< The neighbouring columns that a member takes.
};

class ReductionTurn {
 public:
  ReductionTurn(const Team& team, const Reduction& reduction, const Index& turn, const Index& groups)
      : team_(team),
        k_(team.k),
        reduction_(reduction),
        type_(reduction.a.type),
        turn_(turn),
        matrix_(team.job / groups),
        group_(team.job % groups),
        a_(reduction.a.in(k_, matrix_, team.exists)),
        before_(reduction.carried.in(k_, matrix_, team.exists).block(turn % 2 * 2, 0, 2, a_.columns)),
        after_(reduction.carried.in(k_, matrix_, team.exists).block(2 - turn % 2 * 2, 0, 2, a_.columns)) {}

  void run() {
    const Index own_row = row(team_.rank);
    const Condition has_row = team_.rank < reduction_.rows && own_row < a_.rows;
    const Given head = given_at(turn_, true);
    const Given own = given_at(own_row, has_row);
    std::vector<Given> of_rows;
    for (int r = 0; r < reduction_.rows; ++r) of_rows.push_back(given_at(row(r), row(r) < a_.rows));
    find_reflection(head);

    std::vector<Derived> rows;
    for (int r = 0; r < reduction_.rows; ++r) rows.push_back(derived(of_rows[r], row(r)));
    const auto product = team_.sum_each(update(rows));
    k_.when(has_row, [&] {
      const Derived mine = derived(own, own_row);
      after_.store(0, own_row, mine.next);
      Number sum{product(team_.rank * type_.parts())};
      if (type_.is_complex) sum.imaginary = product(team_.rank * 2 + 1);
      after_.store(1, own_row, sum);
      store_in_v(own_row, mine.v);
    });
    k_.when(equal(group_, 0) && equal(team_.rank, team_.size - 1), [&] {
      const Matrix bands = reduction_.bands.in(k_, matrix_, team_.exists);
      bands.store(0, turn_, {head.column.real - first_w_.real * 2});
      bands.store(1, turn_, {reflection_.beta});
      reduction_.taus.in(k_, matrix_, team_.exists).store(0, turn_, reflection_.tau);
      store_in_v(turn_, type_.of(k_, 1));
    });
  }

 private:
  /// Elements of the column to reflect, of the matrix's product with it, and of the matrix's first column.
  struct Given {
    Number x;
    Number product;
    Number column;
  };
  /// The matrix loses v w^H + w v^H, and `next` is then its first column. All are zero outside what is left of it.
  struct Derived {
    Number v;
    Number w;
    Number next;
  };

  Index row(const Index& r) const { return turn_ + 1 + group_ * reduction_.rows + r; }

  Given given_at(const Index& j, const Condition& guard) const {
    return {before_.load(0, j, guard), before_.load(1, j, guard), conjugate(a_.load(turn_, j, guard))};
  }

  void store_in_v(const Index& i, const Number& element) const {
    if (reduction_.vectors) reduction_.vectors->in(k_, matrix_, team_.exists).store(i, turn_, element);
  }

  /// Visits the member's runs of columns, `together` in each round of a loop.
  void for_each_run(int together, FunctionRef<void(const Index& first, const Condition& exists)> visit) const {
    const Index start = turn_ / 16 * 16;
    const int stride = team_.size * reduction_.run;
    k_.loop(ceil_div(a_.columns - start, stride * together), [&](const Index& round) {
      for (int i = 0; i < together; ++i) {
        const Index first = start + (round * together + i) * stride + team_.rank * reduction_.run;
        visit(first, first < a_.columns);
      }
    });
  }

  Number w_of(const Given& given, const Number& v) const {
    return multiply_add(of_product_, given.product - given.column * reflection_.beta, v * of_v_);
  }

  void find_reflection(const Given& head) {
    const Number zero = type_.of(k_, 0);
    const Variable squares = k_.variable(zero.real);
    const Variable form = k_.variable(zero.real);
    for_each_run(k_.assembler().capabilities().slow_compiler ? 1 : 4, [&](const Index& first, const Condition& exists) {
      for (int i = 0; i < reduction_.run; ++i) {
        const Number x = choose(first + i > turn_, before_.load(0, first + i, exists), zero);
        squares.set(squares.get() + squared_magnitude(x));
        form.set(form.get() + outer_term(x, before_.load(1, first + i, exists)).real);
      }
    });
    const auto total = team_.sum_each({squares.get(), form.get()});
    reflection_ = Reflection::of(k_, type_, head.x, total(0));
    const auto& [beta, tau, factor] = reflection_;
    const Value whole_form =
        total(1) + outer_term(head.x, head.product).real + beta * (beta * head.column.real - head.product.real * 2);
    of_product_ = tau * factor;
    of_v_ = squared_magnitude(of_product_) * whole_form * -0.5;
    first_w_ = w_of(head, type_.of(k_, 1));
  }

  Derived derived(const Given& given, const Index& j) const {
    const auto if_left = [&](const Number& x) { return choose(j > turn_ && j < a_.columns, x, type_.of(k_, 0)); };
    const Number v = given.x * reflection_.factor;
    const Number w = w_of(given, v);
    return {if_left(v), if_left(w), if_left(given.column - outer_term(v, first_w_) - w)};
  }

  /// Gives the parts of the member's share of each row's product.
  std::vector<Value> update(const std::vector<Derived>& rows) const {
    std::vector<NumberVariable> sums;
    for (int r = 0; r < reduction_.rows; ++r) sums.emplace_back(k_, type_.of(k_, 0));
    for_each_run(1, [&](const Index& first, const Condition& exists) {
      // Loads cannot pass stores to the same matrix, so all come first.
      std::vector<Number> elements;
      for (int r = 0; r < reduction_.rows; ++r) {
        for (int i = 0; i < reduction_.run; ++i)
          elements.push_back(a_.load(row(r), first + i, exists && row(r) < a_.rows));
      }
      std::vector<Derived> columns;
      for (int i = 0; i < reduction_.run; ++i) columns.push_back(derived(given_at(first + i, exists), first + i));
      auto element = elements.begin();
      for (int r = 0; r < reduction_.rows; ++r) {
        for (int i = 0; i < reduction_.run; ++i) {
          const Number updated =
              *element++ - (outer_term(rows[r].v, columns[i].w) + outer_term(rows[r].w, columns[i].v));
          a_.store(row(r), first + i, updated, exists && row(r) < a_.rows);
          sums[r].set(multiply_add(updated, columns[i].next, sums[r].get()));
        }
      }
    });
    std::vector<Value> parts;
    for (const NumberVariable& sum : sums) {
      parts.push_back(sum.get().real);
      if (const std::optional<Value> imaginary = sum.get().imaginary) parts.push_back(*imaginary);
    }
    return parts;
  }

  const Team& team_;
  const Builder& k_;
  const Reduction& reduction_;
  NumberType type_;
  Index turn_;
  Index matrix_;
  Index group_;
  Matrix a_;
  Matrix before_;
  Matrix after_;
  Reflection reflection_;
  Number of_product_;
  Value of_v_;
  Number first_w_;
};

Reflections with_overlaps(Recipe& recipe, const Stack& vectors, const Stack& taus, int width) {
  const Index strips = vectors.columns / width;
  const Stack overlaps = Stack::scratch(recipe, vectors.type, {vectors.count, vectors.columns, width}, vectors.order);
  const auto by_strips = [&](const Stack& whole, const Index& rows, bool side_by_side) {
    const auto place = [=](const Index& job, const Index& i, const Index& j) {
      const Index first = job % strips * width;
      return side_by_side ? whole.place(job / strips, i, first + j) : whole.place(job / strips, first + i, j);
    };
    return Stack{whole.memory, whole.type, whole.order, whole.count * strips, rows, width, place};
  };
  const Stack strip = by_strips(vectors, vectors.rows, true);
  multiply(recipe, {.a = strip.adjoint(),
                    .b = strip,
                    .c = by_strips(overlaps, width, false),
                    .typical = {width, width, vectors.rows},
                    .effect = Product::Effect::replace,
                    .may_split = true});
  for_each_invocation(recipe, "place_taus", {taus.count, taus.columns}, [&](const Builder& k, const Coordinates& at) {
    overlaps.in(k, at[0]).store(at[1], at[1] % width, taus.load(k, {at[0], 0, at[1]}));
  });
  return {vectors, overlaps.block(0, 0, vectors.rows, width), width};
}

}  // namespace

TridiagonalForm reduce_to_tridiagonal(Recipe& recipe, const NumberInput& a, bool wants_q) {
  const Capabilities& capabilities = recipe.capabilities();
  const NumberType type = a.type();
  const Index& count = a.shape()[0];
  const Index& size = a.shape()[1];
  const int width = capabilities.slow_compiler ? 16 : 32;
  const auto rows_of = [&](const NumberType& of, int rows) {
    return Stack::scratch(recipe, of, {count, rows, size}, Stack::Order::by_rows);
  };
  Reduction reduction{.a = Stack::copy_of(recipe, a, Stack::Order::by_rows),
                      .carried = rows_of(type, 4),
                      .bands = rows_of({type.dtype}, 2),
                      .taus = rows_of(type, 1),
                      .rows = capabilities.slow_compiler ? 1 : 8 / type.parts(),
                      .run = capabilities.slow_compiler ? 1 : static_cast<int>(16 / type.bytes(1))};
  // The first turn reflects a column of zeros, which changes nothing.
  recipe.zero(reduction.carried.memory);
  if (wants_q) {
    reduction.vectors = Stack::scratch(recipe, type, {count, size, round_up(size, width)}, Stack::Order::by_columns);
    recipe.zero(reduction.vectors->memory);
  }
  const int team_size = std::clamp(capacity_for(recipe.hints(), size) / reduction.run, 32, 256);
  recipe.repeat(size, [&](const Index& turn) {
    const Index groups = max(ceil_div(size - turn - 1, reduction.rows), 1);
    for_each_team(recipe, "tridiagonalize", {count * groups, team_size},
                  [&](const Team& team) { ReductionTurn(team, reduction, turn, groups).run(); });
  });
  if (!reduction.vectors) return {reduction.bands};
  return {reduction.bands, with_overlaps(recipe, *reduction.vectors, reduction.taus, width)};
}

}  // namespace treadle::kernels::dense
