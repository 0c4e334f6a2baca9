#include "llm/engine/sampler.h"

#include <algorithm>

#include "base/math.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/ordering.h"
#include "ops/reduce.h"
#include "ops/selection.h"
#include "ops/views.h"

namespace treadle::llm {
namespace {

using namespace ops;

graph::Parameter logits_parameter(int64_t vocabulary) { return {"logits", DType::f32, {{"all", vocabulary}}}; }
graph::Parameter for_each_row(std::string name) { return {std::move(name), DType::i32, {{"rows"}}}; }
Tensor vector_of(std::span<const int32_t> numbers) {
  return {std::vector(numbers.begin(), numbers.end()), {std::ssize(numbers)}};
}

/// A logit is shrunk by the factor, and then shifted.
struct Adjustment {
  float factor = 1;
  float shift = 0;
};

std::map<int32_t, Adjustment> adjustments_for(const Draw& draw) {
  const Sampling& sampling = *draw.sampling;
  std::map<int32_t, Adjustment> adjustments;
  if (sampling.has_penalties()) {
    std::map<int32_t, int> counts;
    for (const int32_t token : sampling.repetition_penalty != 1 ? draw.prompt : draw.prompt.first(0)) counts[token] = 0;
    for (const auto part : {draw.answer, draw.guessed}) {
      for (const int32_t token : part) ++counts[token];
    }
    for (const auto& [token, count] : counts) {
      const double penalty = count > 0 ? sampling.presence_penalty + count * sampling.frequency_penalty : 0;
      adjustments[token] = {static_cast<float>(sampling.repetition_penalty), static_cast<float>(-penalty)};
    }
  }
  for (const auto& [token, bias] : sampling.logit_bias) adjustments[token].shift += static_cast<float>(bias);
  return adjustments;
}

/// `changed` has the ascending places among the logits that have `adjustments`, and then at least one past their end.
Value adjusted(const Value& logits, const Value& changed, const Value& adjustments) {
  if (hints().decide(equal(changed.size(), 1))) return logits;
  const Value places = reshape(iota(DType::i32, {logits.size()}, 0), logits.shape());
  const Value entries = searchsorted(changed, places, false);
  const auto field = [&](int which) {
    return take(reshape(slice(adjustments, 1, which, 1), changed.shape()), entries, 0);
  };
  const Value results = where(logits > 0, logits / field(0), logits * field(0)) + field(1);
  return where(equal(take(changed, entries, 0), places), results, logits);
}

/// Of logits, some of their rows, for each of those 1 / temperature, top_k, top_p, min_p and a uniform number, and
/// what `adjusted` takes.
std::vector<Value> trace_drawing(std::span<const Value> in) {
  const Value logits = adjusted(take(in[0], in[1], 0), in[3], in[4]);
  const auto setting = [&](int which) { return slice(in[2], 1, which, 1); };
  const Value ranks = iota(DType::i32, logits.shape(), 1);
  const std::vector<Value> sorted = sort_pairs(logits, ranks, 1, true);
  const Value in_top = cast(ranks, DType::f32) < setting(1);
  const Value weights = where(in_top, exp((sorted[0] - slice(sorted[0], 1, 0, 1)) * setting(0)), 0);
  const Value ends = cumulative_sum(weights, 1);
  const Value total = slice(ends, 1, in[0].shape()[1] - 1, 1);
  const Value is_kept = in_top & (ends - weights < setting(2) * total) & (weights >= setting(3));
  const Value mark = setting(4) * max(where(is_kept, ends, 0), {1});
  const Value rank = min(where(ends > mark, ranks, INT32_MAX), {1});
  // With NaN logits, nothing passes the mark.
  return {reshape(take_along_axis(sorted[1], where(equal(rank, INT32_MAX), 0, rank), 1), in[1].shape())};
}

std::array<float, 5> settings_for(const Draw& draw, int64_t vocabulary) {
  if (draw.sampling->is_greedy()) return {1, 1, 1, 0, 0};
  const Sampling& sampling = *draw.sampling;
  const uint64_t bits = hash_combine(hash_combine(0, sampling.seed), draw.answer.size() + draw.guessed.size());
  return {static_cast<float>(std::min(1 / sampling.temperature, 1e30)),
          static_cast<float>(sampling.top_k > 0 ? sampling.top_k : vocabulary), static_cast<float>(sampling.top_p),
          static_cast<float>(sampling.min_p), static_cast<float>(bits >> 40) * 0x1p-24F};
}

}  // namespace

Sampler::Sampler(const Device& device, const Architecture& model)
    : device_(device),
      vocabulary_(model.vocabulary),
      group_size_(std::clamp<int64_t>(model.width / 64, 8, 64)),
      draw_(device,
            {logits_parameter(vocabulary_),
             for_each_row("rows"),
             {"settings", DType::f32, {{"rows", 5}}},
             {"places", DType::i32, {{"entries"}}},
             {"adjustments", DType::f32, {{"entries", 2}}}},
            trace_drawing) {}

void Sampler::in_groups(const std::vector<Draw>& draws, FunctionRef<bool(const Sampling&)> test,
                        FunctionRef<void(Rows)> work) const {
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < std::ssize(draws); ++row) {
    if (draws[row].sampling != nullptr && test(*draws[row].sampling)) rows.push_back(row);
  }
  for (size_t first = 0; first < rows.size(); first += group_size_)
    work(Rows(rows).subspan(first, std::min(group_size_, rows.size() - first)));
}

Tensor Sampler::drawn(const Tensor& logits, const std::vector<Draw>& draws, Rows rows) {
  std::vector<float> settings;
  std::vector<int32_t> places;
  std::vector<float> changes;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    std::ranges::copy(settings_for(draws[rows[i]], vocabulary_), std::back_inserter(settings));
    for (const auto& [token, adjustment] : adjustments_for(draws[rows[i]])) {
      if (token >= vocabulary_) continue;
      places.push_back(static_cast<int32_t>(i * vocabulary_ + token));
      changes.insert(changes.end(), {adjustment.factor, adjustment.shift});
    }
  }
  const int64_t entries = places.empty() ? 1 : std::max<int64_t>(ceil_power_of_two(std::ssize(places) + 1), 1024);
  places.resize(entries, INT32_MAX);
  changes.resize(2 * entries, 1);
  return draw_.run(std::array{logits, vector_of(rows), Tensor(settings, {std::ssize(rows), 5}), vector_of(places),
                              Tensor(changes, {entries, 2})})[0];
}

void Sampler::add_scores(const Tensor& logits, const std::vector<Draw>& draws, Rows rows,
                         std::vector<Choice>& choices) {
  const auto wanted = [&](int32_t row) { return std::min(draws[row].sampling->logprobs.value_or(0), vocabulary_); };
  const int64_t most = wanted(std::ranges::max(rows, {}, wanted));
  const int64_t count = std::min(most <= 8 ? 8 : most_logprobs, vocabulary_);
  const auto trace = [count](std::span<const Value> in) {
    const Value logprobs = log_softmax(take(in[0], in[1], 0), {1});
    std::vector<Value> results = top_k(logprobs, count, 1, true);
    results.push_back(take_along_axis(logprobs, expand_dims(in[2], {1}), 1));
    return results;
  };
  std::vector<int32_t> tokens;
  for (const int32_t row : rows) tokens.push_back(choices[row].token);
  const std::vector parameters{logits_parameter(vocabulary_), for_each_row("rows"), for_each_row("tokens")};
  graph::Function& scorer = scorers_.try_emplace(count, device_, parameters, trace).first->second;
  const auto results = scorer.run(std::array{logits, vector_of(rows), vector_of(tokens)});
  const auto logprobs = results[0].to_vector<float>();
  const auto likeliest = results[1].to_vector<int64_t>();
  const auto own = results[2].to_vector<float>();
  for (size_t i = 0; i < rows.size(); ++i) {
    TokenScore& score = choices[rows[i]].score;
    score.logprob = own[i];
    for (int64_t rank = 0; rank < wanted(rows[i]); ++rank)
      score.likeliest.push_back({static_cast<int32_t>(likeliest[i * count + rank]), logprobs[i * count + rank]});
  }
}

std::vector<Choice> Sampler::choose(const Network::Result& result, const std::vector<Draw>& draws) {
  // All the draws are queued before the host waits for any.
  std::vector<std::pair<std::vector<int32_t>, Tensor>> groups;
  in_groups(
      draws, [](const Sampling& one) { return !one.is_greedy() || one.has_penalties() || !one.logit_bias.empty(); },
      [&](Rows rows) {
        groups.emplace_back(std::vector(rows.begin(), rows.end()), drawn(result.logits, draws, rows));
      });
  std::vector<Choice> choices;
  for (const int32_t token : result.likeliest.to_vector<int32_t>()) choices.push_back({token});
  for (const auto& [rows, drawn_tokens] : groups) {
    const auto tokens = drawn_tokens.to_vector<int32_t>();
    for (size_t i = 0; i < rows.size(); ++i) choices[rows[i]].token = tokens[i];
  }
  in_groups(
      draws, [](const Sampling& one) { return one.logprobs.has_value(); },
      [&](Rows rows) { add_scores(result.logits, draws, rows, choices); });
  return choices;
}

}  // namespace treadle::llm
