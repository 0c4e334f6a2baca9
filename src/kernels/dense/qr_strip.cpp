#include "kernels/dense/qr_strip.h"

#include "kernels/dense/householder.h"
#include "kernels/dense/mailbox.h"
#include "kernels/dense/scaling.h"

namespace treadle::kernels::dense {
namespace {

/// A lane has a column of its subgroup's rows, so that products of columns need no shuffles, and one exchange gives a
/// step both its norm and those products. Every member also has a copy of the corner, which spares sending its rows.
class ClusterReflection {
 public:
  ClusterReflection(const Builder& k, const QrStrip& strip, int members, int depth)
      : k_(k),
        strip_(strip),
        type_(strip.a.type),
        matrix_(k.workgroup_index() / members),
        member_(k.workgroup_index() % members),
        column_(k.lane_index()),
        held_(corner_depth + depth),
        a_(strip.a.in(k, matrix_, column_ < strip.a.columns)),
        mailbox_(k, members, type_.dtype, resident_qr_width * type_.parts()),
        columns_(k.shared(type_.dtype, 2 * resident_qr_subgroups * held_ * type_.parts())),
        heads_(k.shared(type_.dtype, 2 * resident_qr_width * type_.parts())),
        own_factor_(k, type_.of(k, 0)) {}

  void run() {
    const Value scale = load_scaled();
    k_.loop(strip_.overlaps.rows, [&](const Index& step) { reflect(step); });
    const Matrix corner = strip_.corner.in(k_, matrix_, a_.exists);
    for (int r = 0; r < held_; ++r) {
      const Index i = row_of(r);
      const Number in_v = elements_[r].get() * own_factor_.get();
      if (r >= corner_depth) {
        a_.store(i, column_, in_v, has_run(r));
        continue;
      }
      const Condition is_own = equal(member_, 0) && i < a_.rows;
      corner.store(i, column_, elements_[r].get() * scale, is_own && i <= column_);
      a_.store(i, column_, choose(i > column_, in_v, type_.of(k_, equal(i, column_).indicator())), is_own);
    }
  }

 private:
  static constexpr int corner_depth = resident_qr_width / resident_qr_subgroups;

  Index row_of(int r) const {
    if (r < corner_depth) return k_.subgroup_index() * corner_depth + r;
    const Index subgroup = member_ * resident_qr_subgroups + k_.subgroup_index();
    return resident_qr_width + subgroup * (held_ - corner_depth) + r - corner_depth;
  }
  Condition has_run(int r) const { return row_of(r / 4 * 4) < a_.rows; }

  /// Over all who hold the column.
  Number reduced(const Index& turn, Reducer reducer, const Number& own) const {
    const auto over = [&](int count, FunctionRef<Value(int)> term) {
      std::vector<Value> terms(count);
      for (int i = 0; i < count; ++i) terms[i] = term(i);
      for (int half = count / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; ++i) terms[i] = combine(reducer, terms[i], terms[i + half]);
      }
      return terms[0];
    };
    const auto in_workgroup = [&](const Index& position) {
      return over(resident_qr_subgroups, [&](int subgroup) { return mailbox_.drafted(turn, subgroup, position); });
    };
    const auto in_cluster = [&](const Index& position) {
      if (mailbox_.members() == 1) return in_workgroup(position);
      return over(mailbox_.members(), [&](int member) { return mailbox_.received(turn, member, position); });
    };
    mailbox_.draft(turn, column_, own.real);
    if (own.imaginary) mailbox_.draft(turn, resident_qr_width + column_, *own.imaginary);
    k_.barrier();
    if (mailbox_.members() > 1) mailbox_.exchange(turn, in_workgroup);
    return {in_cluster(column_), own.imaginary ? std::optional(in_cluster(resident_qr_width + column_)) : std::nullopt};
  }

  /// Each column is scaled to have elements near 1, so that its squares neither overflow nor vanish.
  Value load_scaled() {
    std::vector<Number> given(held_);
    Value largest = k_.value(type_.dtype, 0);
    for (int r = 0; r < held_; ++r) given[r] = a_.load(row_of(r), column_, has_run(r));
    for (const Number& element : given) largest = select(larger_part(element) > largest, larger_part(element), largest);
    Value scale = scale_below(reduced(0, Reducer::max, type_.of(k_, largest)).real, type_);
    for (const Number& element : given) elements_.emplace_back(k_, element * (1 / scale));
    return scale;
  }

  /// Columns stay as they were when they were reflected, and become v only when they are stored.
  void reflect(const Index& step) const {
    const Number zero = type_.of(k_, 0);
    const Index first = (step % 2 * resident_qr_subgroups + k_.subgroup_index()) * held_;
    const Index heads = step % 2 * resident_qr_width;
    k_.when(equal(column_, step), [&] {
      for (int r = 0; r < held_; ++r) {
        const Number element = elements_[r].get();
        type_.store(columns_, first + r, r < corner_depth ? choose(row_of(r) > step, element, zero) : element);
      }
    });
    for (int r = 0; r < corner_depth; ++r)
      type_.store(heads_, heads + column_, elements_[r].get(), equal(row_of(r), step));
    k_.subgroup_barrier();

    std::vector<Number> tail(held_);
    for (int r = 0; r < held_; ++r) tail[r] = type_.load(columns_, first + r);
    std::array sums{zero, zero, zero, zero};
    for (int r = 0; r < held_; ++r) {
      const Number sum = multiply_add(conjugate(tail[r]), elements_[r].get(), sums[r % 4]);
      sums[r % 4] = r < corner_depth ? choose(equal(member_, 0), sum, zero) : sum;
    }
    const Number with_tail = reduced(step + 1, Reducer::sum, (sums[0] + sums[1]) + (sums[2] + sums[3]));

    const auto [beta, tau, factor] =
        Reflection::of(k_, type_, type_.load(heads_, heads + step), shuffle(with_tail.real, step));
    const Number product = multiply_add(conjugate(factor), with_tail, type_.load(heads_, heads + column_));
    const Number amount = choose(column_ > step, -(conjugate(tau) * product), zero);
    const Number of_tail = choose(column_ > step, factor * amount, zero);
    const bool keeps_tail = type_.bytes(held_ - corner_depth) <= 320;
    for (int r = 0; r < held_; ++r) {
      Number element =
          multiply_add(keeps_tail ? tail[r] : type_.load(columns_, first + r), of_tail, elements_[r].get());
      if (r < corner_depth) {
        const Number head = choose(equal(column_, step), type_.of(k_, beta), element + amount);
        element = choose(equal(row_of(r), step), head, element);
      }
      elements_[r].set(element);
    }
    strip_.overlaps.in(k_, matrix_, equal(member_, 0) && k_.local_index() <= step)
        .store(step, column_, choose(equal(column_, step), tau, product * own_factor_.get()));
    own_factor_.set(choose(equal(column_, step), factor, own_factor_.get()));
  }

  const Builder& k_;
  const QrStrip& strip_;
  NumberType type_;
  Index matrix_;
  Index member_;
  Index column_;
  int held_;
  Matrix a_;
  Mailbox mailbox_;
  Buffer columns_;  ///< Each subgroup's part of the column at hand, for two steps.
  Buffer heads_;    ///< The row at hand, for two steps.
  NumberVariable own_factor_;
  std::vector<NumberVariable> elements_;
};

}  // namespace

void reflect_in_memory(Recipe& recipe, const QrStrip& strip, int width, int team_size) {
  for_each_team(recipe, "qr_strip", {strip.a.count, team_size}, [&](const Team& team) {
    const Matrix a = strip.a.in(team.k, team.job);
    const Matrix corner = strip.corner.in(team.k, team.job);
    reflect_columns(team, width, a, corner.rows, [&](const Index& step, const Index& earlier, const Number& value) {
      strip.overlaps.in(team.k, team.job).store(step, earlier, value);
    });
    team.for_each(corner, [&](const Index& i, const Index& j) {
      corner.store(i, j, a.load(i, j));
      a.store(i, j, a.type.of(team.k, equal(i, j).indicator()), i <= j);
    });
  });
}

void reflect_in_cluster(Recipe& recipe, const QrStrip& strip, int members, int depth) {
  recipe.kernel("qr_resident_strip", {strip.a.count * members, resident_qr_subgroups * resident_qr_width, members},
                [&](const Builder& k) { ClusterReflection(k, strip, members, depth).run(); });
}

}  // namespace treadle::kernels::dense
