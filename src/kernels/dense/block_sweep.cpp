// Jacobi's method on large matrices, here on the transpose. Columns are taken in blocks, and in each round every block
// has a partner. A team sweeps the small Gram matrix of a pair, and the product of its rotations then turns the pair's
// whole columns.
#include "kernels/dense/dense.h"
#include "kernels/dense/product.h"
#include "kernels/dense/rotations.h"

namespace treadle::kernels::dense {
namespace {

Teams pair_teams(const Index& jobs, const NumberType& type, int width) {
  return {jobs, width * width / 4, 2 * Team::shared_bytes(type, width, width) + type.bytes(width)};
}

class Round {
 public:
  /// `width` counts the columns of a pair, and divides those of the matrices.
  Round(Recipe& recipe, const Stack& turns, const Index& columns, const Index& number)
      : recipe_(recipe),
        turns_(turns),
        width_(static_cast<int>(sym::constant_of(turns.rows))),
        pairs_(max(columns / width_, 1)),
        number_(number) {}

  /// A matrix for each pair, of its columns.
  Stack paired(const Stack& whole) const {
    const auto place = [*this, whole](const Index& job, const Index& row, const Index& column) {
      return whole.place(job / pairs_, row, column_of(job, column));
    };
    return {whole.memory, whole.type, whole.order, turns_.count, whole.rows, width_, place, whole.is_conjugated};
  }

  /// Sweeps each pair's Gram matrix, and keeps the product of the rotations.
  void find_turns(const Stack& grams, const Coupling& coupling) const {
    for_each_team(recipe_, "jacobi_pair", pair_teams(turns_.count, turns_.type, width_), [&](const Team& team) {
      const Matrix g = team.shared(turns_.type, width_, width_);
      const Matrix turn = team.shared(turns_.type, width_, width_);
      const Matrix stored = grams.in(team.k, team.job, team.exists);
      team.for_each(g, [&](const Index& i, const Index& j) {
        // Both sides get the same number, so that rounding errors cannot build up between them.
        const Number mean = (stored.load(i, j) + conjugate(stored.load(j, i))) * 0.5;
        g.store(i, j, mean);
        turn.store(i, j, g.type.of(team.k, equal(i, j).indicator()));
      });
      team.k.barrier();
      sweep(team, width_, coupling, g, turn);
      team.for_each(g, [&](const Index& i, const Index& j) {
        turns_.in(team.k, team.job, team.exists).store(i, j, turn.load(i, j));
      });
    });
  }

  /// A member takes a row of a pair's columns.
  void turn(const Stack& whole) const {
    constexpr int team_size = 256;
    const Stack columns = paired(whole);
    const Index groups = ceil_div(whole.rows, team_size);
    for_each_team(recipe_, "jacobi_turn", {columns.count * groups, team_size}, [&](const Team& team) {
      const Builder& k = team.k;
      const Index job = team.job / groups;
      const Matrix turn = team.shared(whole.type, width_, width_);
      team.for_each(turn, [&](const Index& i, const Index& j) { turn.store(i, j, turns_.load(k, {job, i, j})); });
      team.sync();

      const Index row = team.job % groups * team_size + team.rank;
      k.when(row < whole.rows, [&] {
        const Matrix matrix = columns.in(k, job);
        std::vector<Number> elements(width_);
        for (int i = 0; i < width_; ++i) elements[i] = matrix.load(row, i);
        k.loop(width_, [&](const Index& j) {
          std::array sums{whole.type.of(k, 0), whole.type.of(k, 0)};
          for (int i = 0; i < width_; ++i) sums[i % 2] = multiply_add(elements[i], turn.load(i, j), sums[i % 2]);
          matrix.store(row, j, sums[0] + sums[1]);
        });
      });
    });
  }

 private:
  std::array<Index, 2> blocks_of(const Index& job) const { return pairing(pairs_ * 2, number_, job % pairs_); }

  Index column_of(const Index& job, const Index& column) const {
    const int block = width_ / 2;
    const auto blocks = blocks_of(job);
    return select(column < block, blocks[0], blocks[1]) * block + column % block;
  }

  Recipe& recipe_;
  const Stack& turns_;
  int width_;
  Index pairs_;
  Index number_;
};

}  // namespace

void sweep_blocks(Recipe& recipe, const SweepProblem& problem) {
  const NumberType type = problem.a.type();
  const Capabilities& capabilities = recipe.capabilities();
  const int width = !capabilities.slow_compiler && pair_teams(1, type, swept_rows).fit(capabilities) ? swept_rows : 16;
  const Workpiece piece(recipe, problem.a, problem.turned, Stack::Order::by_rows);
  const Stack both = piece.stack.transposed();
  const Index& columns = both.columns;
  const Index& rows = problem.judged;
  const Stack a = both.block(0, 0, rows, columns);
  const Shape of_pairs{both.count * (columns / width), width, width};
  const Stack turns = Stack::scratch(recipe, type, of_pairs, both.order);
  const Stack grams = Stack::scratch(recipe, type, of_pairs, both.order);

  recipe.repeat(columns / width * 2 - 1, [&](const Index& number) {
    const Round round(recipe, turns, columns, number);
    multiply(recipe, {.a = round.paired(a).adjoint(),
                      .b = round.paired(a),
                      .c = grams,
                      .typical = {width, width, rows},
                      .effect = Product::Effect::replace,
                      .may_split = true});
    round.find_turns(grams, {true, problem.tolerance});
    round.turn(both);
  });
  piece.deliver(recipe);
}

}  // namespace treadle::kernels::dense
