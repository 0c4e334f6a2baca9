// A workgroup takes one head of queries. A team of lanes takes a key at a time, 16 bytes each, and keeps a softmax of
// its own. The new key and value come from shared memory, so no workgroup waits for the one that stores them.
#include "kernels/attention/next_token.h"

#include <algorithm>
#include <numbers>

#include "base/math.h"
#include "kernels/attention/query_rows.h"
#include "kernels/gemm/gemm.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

constexpr int keys_in_flight = 4;

int attending_invocations(const Capabilities& capabilities) {
  return std::min({16 * capabilities.subgroup_width, 512, capabilities.max_workgroup_size});
}

class NextTokenKernel {
 public:
  using Run = std::vector<Value>;

  NextTokenKernel(const Builder& k, const CachedAttentionProblem& problem, const Strided& keys, const Strided& values)
      : k_(k),
        problem_(problem),
        parts_{keys, values},
        features_(static_cast<int>(sym::constant_of(problem.heads.shape[3]))),
        run_(gemm::run_length(problem.heads.dtype)),
        team_(static_cast<int>(ceil_power_of_two(features_ / run_))),
        sequence_(k.workgroup_index() / problem.result.shape[1]),
        head_(k.workgroup_index() % problem.result.shape[1]),
        key_head_(head_ / problem.options.group),
        feature_(k.local_index() % team_ * run_),
        token_(k.shared(DType::f32, 3 * features_)),
        table_(k.shared(DType::i32, problem.pages.shape[1])) {}

  void run() {
    const Index capacity = problem_.pages.shape[1] * page_tokens;
    const Index length =
        k_.index(clamp(problem_.lengths.load(k_, {sequence_, key_head_}, true), 0, capacity), capacity + 1);
    stage();
    k_.barrier();
    begin(length > 0);
    const Index first = problem_.options.window > 0 ? max(length - problem_.options.window, 0) : Index(0);
    const int teams = k_.workgroup_size() / team_;
    k_.loop(ceil_div(max(length - 1 - first, 0), teams * keys_in_flight), [&](const Index& round) {
      add_keys(first + round * teams * keys_in_flight + k_.local_index() / team_, teams, length - 1);
    });
    finish();
  }

 private:
  /// Puts the new token's query, key and value and the sequence's pages in shared memory, and appends to the cache.
  void stage() const {
    const Index me = k_.local_index();
    const Shape& cache = problem_.cache.shape;
    const Condition has_page = me < problem_.pages.shape[1];
    const Value page = problem_.pages.load(k_, {sequence_, me}, has_page);
    const Value given = problem_.slots.load(k_, {sequence_, 0}, true);
    const Index first_key_head = problem_.result.shape[1];
    std::vector<Value> elements;
    for (const Index& head : {head_, first_key_head + key_head_, first_key_head + cache[2] + key_head_})
      elements.push_back(problem_.heads.load(k_, {sequence_, 0, head, me}, me < features_));

    table_.store(me, clamp(page, 0, cache[0] - 1), has_page);
    for (int i = 0; i < 3; ++i) token_.store(i * features_ + me, elements[i], me < features_);
    const Index slot = k_.index(clamp(given, 0, cache[0] * page_tokens - 1), cache[0] * page_tokens);
    const Condition appends = me < features_ && equal(head_ % problem_.options.group, 0) && k_.condition(given >= 0);
    for (int i = 0; i < 2; ++i) {
      parts_[i].memory.in(k_).store(parts_[i].index({slot / page_tokens, key_head_, slot % page_tokens, me}),
                                    elements[i + 1], appends);
    }
  }

  Run staged(int which) const {
    Run run;
    for (int i = 0; i < run_; ++i) run.push_back(token_.load(which * features_ + feature_ + i, feature_ < features_));
    return run;
  }

  /// In powers of two.
  Value score(const Run& key) const {
    Value sum = query_[0] * key[0];
    for (int i = 1; i < run_; ++i) sum = fma(query_[i], key[i], sum);
    return reduce_across(k_, Reducer::sum, sum, team_) * (problem_.options.scale * std::numbers::log2e);
  }

  /// The first team starts with the new token. All start from its score, so no greatest score is ever infinite.
  void begin(const Condition& has_token) {
    query_ = staged(0);
    greatest_ = k_.variable(score(staged(1)));
    const Condition holds_it = has_token && k_.local_index() < team_;
    total_ = k_.variable(select(holds_it, k_.value(DType::f32, 1), 0));
    for (const Value& element : staged(2)) sums_.push_back(k_.variable(select(holds_it, element, 0)));
  }

  void add_keys(const Index& first, int stride, const Index& end) const {
    std::array<std::vector<Value>, 2> loaded;
    for (int part = 0; part < 2; ++part) {
      for (int i = 0; i < keys_in_flight; ++i) {
        const Index key = first + i * stride;
        const Index page = k_.index(table_.load(key / page_tokens, key < end), problem_.cache.shape[0]);
        loaded[part].push_back(
            parts_[part].memory.in(k_).load_vector(parts_[part].index({page, key_head_, key % page_tokens, feature_}),
                                                   run_, key < end && feature_ < features_));
      }
    }
    const auto widened = [&](const Value& vector) {
      Run run;
      for (int i = 0; i < run_; ++i) run.push_back(widen(vector[i]));
      return run;
    };
    std::vector<Value> scores;
    Value greatest = greatest_.get();
    for (int i = 0; i < keys_in_flight; ++i) {
      scores.push_back(select(first + i * stride < end, score(widened(loaded[0][i])), hidden_score));
      greatest = max(greatest, scores.back());
    }
    rescale(greatest);
    for (int i = 0; i < keys_in_flight; ++i) {
      const Value weight = fast_exp2(scores[i] - greatest);
      const Run value = widened(loaded[1][i]);
      total_.set(total_.get() + weight);
      for (int j = 0; j < run_; ++j) sums_[j].set(fma(weight, value[j], sums_[j].get()));
    }
  }

  void rescale(const Value& greatest) const {
    const Value factor = fast_exp2(greatest_.get() - greatest);
    greatest_.set(greatest);
    total_.set(total_.get() * factor);
    for (const Variable& sum : sums_) sum.set(sum.get() * factor);
  }

  Value across_teams(Reducer reducer, Value value) const {
    for (int mask = team_; mask < k_.subgroup_width(); mask *= 2)
      value = combine(reducer, value, shuffle_xor(value, mask));
    return value;
  }

  void finish() const {
    const int subgroups = k_.workgroup_size() / k_.subgroup_width();
    const Buffer sums = k_.shared(DType::f32, subgroups * features_);
    const Buffer statistics = k_.shared(DType::f32, 2 * subgroups);
    rescale(across_teams(Reducer::max, greatest_.get()));
    for (int i = 0; i < run_; ++i) {
      sums.store(k_.subgroup_index() * features_ + feature_ + i, across_teams(Reducer::sum, sums_[i].get()),
                 k_.lane_index() < team_ && feature_ < features_);
    }
    statistics.store(k_.subgroup_index(), greatest_.get(), equal(k_.lane_index(), 0));
    statistics.store(subgroups + k_.subgroup_index(), across_teams(Reducer::sum, total_.get()),
                     equal(k_.lane_index(), 0));
    k_.barrier();

    const Index me = k_.local_index();
    k_.when(me < features_, [&] {
      Value greatest = statistics.load(0);
      for (int i = 1; i < subgroups; ++i) greatest = max(greatest, statistics.load(i));
      Value sum = k_.value(DType::f32, 0);
      Value total = sum;
      for (int i = 0; i < subgroups; ++i) {
        const Value factor = fast_exp2(statistics.load(i) - greatest);
        sum = fma(sums.load(i * features_ + me), factor, sum);
        total = fma(statistics.load(subgroups + i), factor, total);
      }
      problem_.result.store(k_, {sequence_, head_, 0, me}, sum * softmax_factor(total, problem_.options), true);
    });
  }

  const Builder& k_;
  const CachedAttentionProblem& problem_;
  std::array<Strided, 2> parts_;  ///< The keys and the values.
  int features_;
  int run_;
  int team_;
  Index sequence_;
  Index head_;
  Index key_head_;
  Index feature_;  ///< The first of this lane's.
  Buffer token_;
  Buffer table_;
  Run query_;
  Variable greatest_;
  Variable total_;
  std::vector<Variable> sums_;
};

}  // namespace

bool suits_next_token(Recipe& recipe, const CachedAttentionProblem& problem) {
  // With more, cutting the keys into parts repays its launches.
  constexpr int most_pages = 16;
  const Capabilities& capabilities = recipe.capabilities();
  const Shape& shape = problem.result.shape;
  const int run = gemm::run_length(problem.heads.dtype);
  const int64_t features = shape[3].constant().value_or(0);
  const int64_t pages = problem.pages.shape[1].constant().value_or(0);
  const bool has_subgroups =
      !capabilities.simd_loops && !capabilities.slow_compiler && capabilities.subgroup_width >= 16;
  const bool fits_a_team =
      features > 0 && features % run == 0 && features <= std::min(run * capabilities.subgroup_width, 128);
  if (!has_subgroups || !fits_a_team || shape[2] != 1 || !shape[1].constant() || pages == 0 || pages > most_pages ||
      compute_type(problem.heads.dtype) != DType::f32 || recipe.options().variants.contains("attention"))
    return false;
  const int64_t filling = capabilities.compute_units / sym::constant_of(shape[1]);
  return recipe.hints().decide(shape[0] <= floor_power_of_two(std::max<int64_t>(filling, 1)));
}

void attend_for_next_token(Recipe& recipe, const CachedAttentionProblem& problem, const Strided& keys,
                           const Strided& values) {
  const ir::LaunchShape launch{.workgroups = problem.result.shape[0] * problem.result.shape[1],
                               .workgroup_size = attending_invocations(recipe.capabilities()),
                               .resident_workgroups = 1};
  recipe.kernel("next_token_attention", launch,
                [&](const Builder& k) { NextTokenKernel(k, problem, keys, values).run(); });
}

}  // namespace treadle::kernels
