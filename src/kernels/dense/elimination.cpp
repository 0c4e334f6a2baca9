#include "kernels/dense/elimination.h"

#include <cmath>

#include "base/math.h"
#include "ir/assembler.h"
#include "kernels/dense/mailbox.h"

namespace treadle::kernels::dense {
namespace {

Value pivot_size(const Number& element) {
  const Value size = taxicab_size(element);
  return select(is_nan(size), HUGE_VAL, size);
}

/// A zero pivot has only zeros under it.
Number multiplier(const Number& element, const Number& pivot) {
  return choose(equal(taxicab_size(pivot), 0), element, element / pivot);
}

/// Each member keeps a row in registers. Rows trade places by name, and move only when they are stored.
void eliminate_in_team(const Team& team, const LuProblem& problem, int width) {
  const Builder& k = team.k;
  const NumberType type = problem.a.type();
  const Index& rows = problem.a.shape()[1];
  const Index& columns = problem.a.shape()[2];
  const Condition has_row = team.exists && team.rank < rows;
  const auto exists = [&](const Index& i, const Index& j) { return team.exists && i < rows && j < columns; };
  const HeldRows held(team, type, width, width);
  std::vector<NumberVariable> row;
  for (const Number& element :
       held.load([&](const Index& i, const Index& j) { return problem.a.load(k, {team.job, i, j}, exists(i, j)); }))
    row.emplace_back(k, element);

  const Matrix sizes = team.shared({type.dtype}, team.size, 1);
  const Matrix pivot_row = team.shared(type, team.size, 1);
  Value place = k.value(DType::i32, team.rank);
  Value own_pivot = place;
  for (int step = 0; step < width; ++step) {
    sizes.store(k.index(place, team.size), 0, {select(has_row, pivot_size(row[step].get()), -1)});
    team.sync();
    Value pivot = k.value(DType::i32, step);
    Value largest = sizes.load(step, 0).real;
    for (int i = step + 1; i < width; ++i) {
      const Value size = sizes.load(i, 0).real;
      pivot = select(size > largest, i, pivot);
      largest = select(size > largest, size, largest);
    }
    k.when(equal(place, pivot), [&] {
      for (int j = step; j < width; ++j) pivot_row.store(j, 0, row[j].get());
    });
    place = select(equal(place, pivot), step, select(equal(place, step), pivot, place));
    own_pivot = select(equal(team.rank, step), pivot, own_pivot);
    team.sync();
    k.when((place > step) & has_row, [&] {
      const Number factor = multiplier(row[step].get(), pivot_row.load(step, 0));
      row[step].set(factor);
      for (int j = step + 1; j < width; ++j) row[j].set(multiply_add(-factor, pivot_row.load(j, 0), row[j].get()));
    });
  }

  std::vector<Number> finished;
  for (const NumberVariable& element : row) finished.push_back(element.get());
  held.store(k.index(place, team.size), finished, [&](const Index& i, const Index& j, const Number& element) {
    problem.factors.store(k, {team.job, i, j}, element, exists(i, j));
  });
  problem.pivots.store(k, {team.job, team.rank}, own_pivot, has_row && team.rank < columns);
}

Index find_pivot(const Team& team, const Matrix& column) {
  const Builder& k = team.k;
  const Variable largest = k.variable(k.value(column.type.dtype, -1));
  const Variable place = k.variable(k.value(DType::i32, 0));
  team.for_each(column.rows, [&](const Index& i) {
    const Value size = pivot_size(column.load(i, 0));
    place.set(select(size > largest.get(), i, place.get()));
    largest.set(select(size > largest.get(), size, largest.get()));
  });
  const Value has_largest = equal(largest.get(), team.reduce(Reducer::max, largest.get()));
  return k.index(team.reduce(Reducer::min, select(has_largest, place.get(), column.rows - 1)), column.rows);
}

/// Takes multiples of the first row from the others, so that their first elements vanish, and keeps the multipliers.
void eliminate_first_column(const Team& team, const Matrix& a) {
  // Loads cannot pass stores to the same matrix, so a few are made together.
  const int together = team.k.assembler().capabilities().slow_compiler ? 1 : 8;
  const Number pivot = a.load(0, 0);
  team.for_each(a.rows - 1, [&](const Index& i) {
    const Number factor = multiplier(a.load(i + 1, 0), pivot);
    team.k.loop(ceil_div(a.columns - 1, together), [&](const Index& turn) {
      const Index first = 1 + turn * together;
      std::vector<Number> updated(together);
      for (int j = 0; j < together; ++j) {
        const Condition exists = first + j < a.columns;
        updated[j] = multiply_add(-factor, a.load(0, first + j, exists), a.load(i + 1, first + j, exists));
      }
      for (int j = 0; j < together; ++j) a.store(i + 1, first + j, updated[j], first + j < a.columns);
    });
    a.store(i + 1, 0, factor);
  });
}

/// A row's claim to be the pivot. Of equal sizes, the lower tag wins.
struct Claim {
  static constexpr int most_sources = 32;

  Value size;
  Value tag;

  Value place() const { return tag >> 5; }
  Index source(const Builder& k, int sources) const { return k.index(tag & (most_sources - 1), sources); }

  static Claim of(const Value& size, const Value& place, const Index& source) {
    return {size, place * most_sources + source};
  }

  /// Of each aligned run of lanes.
  Claim best_among(int lanes) const {
    Claim best = *this;
    for (int mask = lanes / 2; mask > 0; mask /= 2) {
      const Claim other{shuffle_xor(best.size, mask), shuffle_xor(best.tag, mask)};
      const Value yields = (other.size > best.size) | (equal(other.size, best.size) & (other.tag < best.tag));
      best = {select(yields, other.size, best.size), select(yields, other.tag, best.tag)};
    }
    return best;
  }
};

/// The row turns by one element in each step, so that the column at hand is always its first and the loop stays rolled.
/// A message is a row, its claim's size and its place.
class ClusterElimination {
 public:
  ClusterElimination(const Builder& k, const LuStrip& strip, int width, int members)
      : k_(k),
        strip_(strip),
        type_(strip.a.type),
        matrix_(k.workgroup_index() / members),
        own_(k.workgroup_index() % members * k.workgroup_size() + k.local_index()),
        a_(strip.a.in(k, matrix_, own_ < strip.a.rows)),
        header_(width * type_.parts()),
        mailbox_(k, members, type_.dtype, header_ + 2),
        place_(k.variable(k.value(DType::i32, own_))) {
    for (int j = 0; j < width; ++j) row_.emplace_back(k, a_.load(own_, j, has_run(j)));
  }

  void run() const {
    k_.loop(row_.size(), [&](const Index& step) { eliminate(step, elect(step)); });
    const Index place = k_.index(place_.get(), k_.workgroup_size() * mailbox_.members());
    for (int j = 0; j < std::ssize(row_); ++j) a_.store(place, j, row_[j].get(), has_run(j));
  }

 private:
  Condition has_run(int column) const { return column / 4 * 4 < a_.columns; }
  Value is_open(const Index& step) const { return (place_.get() >= step) & a_.exists; }

  Claim best_message(int sources, FunctionRef<Value(const Index& source, const Index& position)> read) const {
    const Index source = k_.lane_index() % sources;
    return Claim::of(read(source, header_), cast(read(source, header_ + 1), DType::i32), source).best_among(sources);
  }

  Claim elect(const Index& step) const {
    const Claim own{select(is_open(step), pivot_size(row_[0].get()), -1), place_.get()};
    k_.when(equal(own.best_among(k_.subgroup_width()).tag, own.tag), [&] {
      int position = 0;
      for (const NumberVariable& variable : row_) {
        const Number element = variable.get();
        mailbox_.draft(step, position++, element.real);
        if (element.imaginary) mailbox_.draft(step, position++, *element.imaginary);
      }
      mailbox_.draft(step, header_, own.size);
      mailbox_.draft(step, header_ + 1, cast(own.tag, type_.dtype));
    });
    k_.barrier();
    const Index subgroup = best_message(mailbox_.subgroups(), [&](const Index& source, const Index& position) {
                             return mailbox_.drafted(step, source, position);
                           }).source(k_, mailbox_.subgroups());
    mailbox_.exchange(step, [&](const Index& position) {
      // Zeros leave the finished elements, at the end of each row, as they are.
      const Condition is_finished = position < header_ && position >= header_ - step * type_.parts();
      return select(is_finished, 0, mailbox_.drafted(step, subgroup, position));
    });
    return best_message(mailbox_.members(), [&](const Index& source, const Index& position) {
      return mailbox_.received(step, source, position);
    });
  }

  void eliminate(const Index& step, const Claim& best) const {
    const Index member = best.source(k_, mailbox_.members());
    const auto of_pivot_row = [&](size_t j) {
      const auto part = [&](int which) { return mailbox_.received(step, member, j * type_.parts() + which); };
      return Number{part(0), type_.is_complex ? std::optional(part(1)) : std::nullopt};
    };
    const Value pivot = select(step < strip_.steps, best.place(), step);
    const Value place = place_.get();
    const Value is_below = is_open(step) & not_equal(place, pivot) & (step < strip_.steps);
    place_.set(select(equal(place, pivot), step, select(equal(place, step), pivot, place)));
    strip_.record_pivot(k_, matrix_, step, pivot, equal(own_, 0) && step < strip_.steps);

    // Dividing zero would take the divider's slow path.
    const Number one = type_.of(k_, 1);
    const Number first = row_[0].get();
    const Number finished = choose(is_below, multiplier(choose(is_below, first, one), of_pivot_row(0)), first);
    const Number factor = choose(is_below, -finished, type_.of(k_, 0));
    // Keeps the assembler from loading the whole pivot row before it divides, which large workgroups have no room for.
    k_.subgroup_barrier();
    for (size_t j = 1; j < row_.size(); ++j) row_[j - 1].set(multiply_add(factor, of_pivot_row(j), row_[j].get()));
    row_.back().set(finished);
  }

  const Builder& k_;
  const LuStrip& strip_;
  NumberType type_;
  Index matrix_;
  Index own_;
  Matrix a_;
  int header_;
  Mailbox mailbox_;
  Variable place_;
  std::vector<NumberVariable> row_;
};

}  // namespace

Teams small_lu_teams(const LuProblem& problem, int width) {
  const NumberType type = problem.a.type();
  const int size = static_cast<int>(ceil_power_of_two(width));
  // Left alone, the assembler takes so many registers that too few teams run at once.
  const int resident = type.bytes(width) <= 256 ? 4 : 0;
  return {problem.a.shape()[0], size, Team::shared_bytes(type, width, width) + type.bytes(2 * size), resident};
}

void eliminate_small(Recipe& recipe, const LuProblem& problem, int width) {
  for_each_team(recipe, "lu", small_lu_teams(problem, width),
                [&](const Team& team) { eliminate_in_team(team, problem, width); });
}

void eliminate_in_memory(Recipe& recipe, const LuStrip& strip, int team_size) {
  for_each_team(recipe, "lu_strip", {strip.a.count, team_size}, [&](const Team& team) {
    const Builder& k = team.k;
    const Matrix a = strip.a.in(k, team.job);
    k.loop(strip.steps, [&](const Index& step) {
      const Index pivot = step + find_pivot(team, a.block(step, step, a.rows - step, 1));
      strip.record_pivot(k, team.job, step, k.value(DType::i32, pivot), equal(team.rank, 0));
      team.for_each(a.columns, [&](const Index& j) {
        const Number displaced = a.load(step, j);
        a.store(step, j, a.load(pivot, j));
        a.store(pivot, j, displaced);
      });
      team.sync();
      eliminate_first_column(team, a.block(step, step, a.rows - step, a.columns - step));
      team.sync();
    });
  });
}

void eliminate_in_cluster(Recipe& recipe, const LuStrip& strip, int width, int members, int workgroup_size) {
  recipe.kernel("lu_resident_strip", {strip.a.count * members, workgroup_size, members},
                [&](const Builder& k) { ClusterElimination(k, strip, width, members).run(); });
}

}  // namespace treadle::kernels::dense
