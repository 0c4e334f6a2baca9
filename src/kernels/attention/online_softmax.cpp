#include "kernels/attention/online_softmax.h"

#include <numbers>

#include "kernels/fragments.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

constexpr int lanes_a_row = 4;

}  // namespace

OnlineSoftmax::OnlineSoftmax(const Builder& k, QueryRows rows, Index first_row)
    : k_(k),
      rows_(std::move(rows)),
      problem_(rows_.problem()),
      first_row_(std::move(first_row)),
      greatest_{k.variable(hidden_score), k.variable(hidden_score)},
      total_{k.variable(0.0), k.variable(0.0)} {}

Value OnlineSoftmax::adjust(const Value& score, const Index& query, const Index& key, bool masking) const {
  if (!scales_late()) return rows_.score(score, query, key, masking);
  return masking ? select(rows_.sees(query, key), score, hidden_score) : score;
}

Value OnlineSoftmax::whole_total(int row) const {
  return reduce_across(k_, Reducer::sum, total_[row].get(), lanes_a_row);
}

OnlineSoftmax::Elements OnlineSoftmax::weigh(Elements scores, const Index& first_key, bool masking,
                                             std::array<Value, 2>& earlier) const {
  std::array<Value, 2> greatest{greatest_[0].get(), greatest_[1].get()};
  for (size_t i = 0; i < scores.size(); ++i) {
    scores[i] = adjust(scores[i], query_of(i), first_key + column_of(i), masking);
    greatest[row_of(i)] = max(greatest[row_of(i)], scores[i]);
  }
  const double to_exponent = std::numbers::log2e * (scales_late() ? problem_.options.scale : 1);
  std::array<Value, 2> base;
  std::array<Value, 2> total;
  for (const int row : {0, 1}) {
    greatest[row] = reduce_across(k_, Reducer::max, greatest[row], lanes_a_row);
    base[row] = select(equal(greatest[row], hidden_score), 0, greatest[row]);
    earlier[row] = fast_exp2((greatest_[row].get() - base[row]) * to_exponent);
    greatest_[row].set(greatest[row]);
    total[row] = total_[row].get() * earlier[row];
  }
  for (size_t i = 0; i < scores.size(); ++i) {
    const int row = row_of(i);
    // A bias may be so large that it would overflow if it were scaled before the subtraction.
    scores[i] = fast_exp2(scales_late() ? fma(scores[i], to_exponent, base[row] * -to_exponent)
                                        : (scores[i] - base[row]) * to_exponent);
    total[row] = total[row] + scores[i];
  }
  for (const int row : {0, 1}) total_[row].set(total[row]);
  return scores;
}

Value OnlineSoftmax::log_total(int row) const {
  return greatest_[row].get() * (scales_late() ? problem_.options.scale : 1) + log(whole_total(row));
}

OnlineSoftmax::Elements OnlineSoftmax::normalize(const Elements& sums) const {
  return scaled(sums,
                {softmax_factor(whole_total(0), problem_.options), softmax_factor(whole_total(1), problem_.options)});
}

void OnlineSoftmax::append(Elements& elements, const Value& fragment) {
  for (int i = 0; i < fragment.lanes(); ++i) elements.push_back(fragment[i]);
}

OnlineSoftmax::Elements OnlineSoftmax::scaled(Elements elements, const std::array<Value, 2>& factors) {
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = elements[i] * factors[row_of(i)];
  return elements;
}

void OnlineSoftmax::store(const Elements& results) const {
  for (size_t i = 0; i < results.size(); ++i) {
    const Condition exists = query_of(i) < rows_.count() && column_of(i) < problem_.result.shape.back();
    problem_.result.store(k_, rows_.at(query_of(i), column_of(i)), results[i], exists);
  }
}

void OnlineSoftmax::store(const Share& share, const Elements& sums) const {
  const std::array totals{whole_total(0), whole_total(1)};
  const double scale = scales_late() ? problem_.options.scale : 1;
  for (size_t i = 0; i < sums.size(); ++i)
    share.store(query_of(i), column_of(i), sums[i], greatest_[row_of(i)].get() * scale, totals[row_of(i)]);
}

Value OnlineSoftmax::fragment(const Elements& elements, int position, kernel::FragmentRole role, DType dtype,
                              int columns) {
  const int width = elements[0].assembler()->capabilities().subgroup_width;
  const ir::Type type = ir::Type::fragment({16, columns, columns, dtype}, role, width);
  return make_fragment(type, [&](int i) { return elements[position * type.lanes + i]; });
}

Index visible_keys(const AttentionProblem& problem, const Index& end_query) {
  if (!problem.options.causal) return problem.key_count();
  return max(min(problem.key_count(), end_query + problem.key_count() - problem.query_count()), 0);
}

}  // namespace treadle::kernels
