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

graph::Parameter logits_parameter(int64_t vocabulary) { return {"logits", DType::f32, {{"rows", vocabulary}}}; }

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

/// Of logits, the ascending places among them that change, of which the last is past their end, and the adjustments.
std::vector<Value> trace_adjusting(std::span<const Value> in) {
  const Value places = reshape(iota(DType::i32, {in[0].size()}, 0), in[0].shape());
  const Value entries = searchsorted(in[1], places, false);
  const auto field = [&](int which) { return take(reshape(slice(in[2], 1, which, 1), in[1].shape()), entries, 0); };
  const Value changed = where(in[0] > 0, in[0] / field(0), in[0] * field(0)) + field(1);
  return {where(equal(take(in[1], entries, 0), places), changed, in[0])};
}

/// Of logits, and for each row 1 / temperature, top_k, top_p, min_p and a uniform number.
std::vector<Value> trace_drawing(std::span<const Value> in) {
  const auto setting = [&](int which) { return slice(in[1], 1, which, 1); };
  const Value ranks = iota(DType::i32, in[0].shape(), 1);
  const std::vector<Value> sorted = sort_pairs(in[0], ranks, 1, true);
  const Value in_top = cast(ranks, DType::f32) < setting(1);
  const Value weights = where(in_top, exp((sorted[0] - slice(sorted[0], 1, 0, 1)) * setting(0)), 0);
  const Value ends = cumulative_sum(weights, 1);
  const Value total = slice(ends, 1, in[0].shape()[1] - 1, 1);
  const Value is_kept = in_top & (ends - weights < setting(2) * total) & (weights >= setting(3));
  const Value mark = setting(4) * max(where(is_kept, ends, 0), {1});
  const Value rank = min(where(ends > mark, ranks, INT32_MAX), {1});
  // With NaN logits, nothing passes the mark.
  return {reshape(take_along_axis(sorted[1], where(equal(rank, INT32_MAX), 0, rank), 1), {in[0].shape()[0]})};
}

std::array<float, 5> settings_for(const Draw& draw, int64_t vocabulary) {
  if (draw.sampling == nullptr || draw.sampling->is_greedy()) return {1, 1, 1, 0, 0};
  const Sampling& sampling = *draw.sampling;
  const uint64_t bits = hash_combine(hash_combine(0, sampling.seed), draw.answer.size() + draw.guessed.size());
  return {static_cast<float>(std::min(1 / sampling.temperature, 1e30)),
          static_cast<float>(sampling.top_k > 0 ? sampling.top_k : vocabulary), static_cast<float>(sampling.top_p),
          static_cast<float>(sampling.min_p), static_cast<float>(bits >> 40) * 0x1p-24F};
}

template <class Test>
bool any_sampling(const std::vector<Draw>& draws, const Test& test) {
  return std::ranges::any_of(draws, [&](const Draw& draw) { return draw.sampling != nullptr && test(*draw.sampling); });
}

}  // namespace

Sampler::Sampler(const Device& device, int64_t vocabulary)
    : device_(device),
      vocabulary_(vocabulary),
      adjust_(device,
              {logits_parameter(vocabulary),
               {"places", DType::i32, {{"entries"}}},
               {"adjustments", DType::f32, {{"entries", 2}}}},
              trace_adjusting),
      draw_(device, {logits_parameter(vocabulary), {"settings", DType::f32, {{"rows", 5}}}}, trace_drawing) {}

Tensor Sampler::adjusted(const Tensor& logits, const std::vector<Draw>& draws) {
  require<Unsupported>(logits.size() < INT32_MAX, "penalties need a smaller batch");
  std::vector<int32_t> places;
  std::vector<float> changes;
  for (int64_t row = 0; row < std::ssize(draws); ++row) {
    if (draws[row].sampling == nullptr) continue;
    for (const auto& [token, adjustment] : adjustments_for(draws[row])) {
      if (token >= vocabulary_) continue;
      places.push_back(static_cast<int32_t>(row * vocabulary_ + token));
      changes.insert(changes.end(), {adjustment.factor, adjustment.shift});
    }
  }
  const int64_t entries = std::max<int64_t>(ceil_power_of_two(std::ssize(places) + 1), 1024);
  places.resize(entries, INT32_MAX);
  changes.resize(2 * entries, 1);
  return adjust_.run(std::array{logits, Tensor(places, {entries}), Tensor(changes, {entries, 2})})[0];
}

Tensor Sampler::drawn(const Tensor& logits, const std::vector<Draw>& draws) {
  std::vector<float> settings;
  for (const Draw& draw : draws) std::ranges::copy(settings_for(draw, vocabulary_), std::back_inserter(settings));
  return draw_.run(std::array{logits, Tensor(settings, {std::ssize(draws), 5})})[0];
}

void Sampler::add_scores(const Tensor& logits, const Tensor& tokens, const std::vector<Draw>& draws,
                         std::vector<Choice>& choices) {
  const auto wanted = [&](const Draw& draw) {
    return draw.sampling != nullptr ? std::min(draw.sampling->logprobs.value_or(0), vocabulary_) : 0;
  };
  const int64_t most = wanted(std::ranges::max(draws, {}, wanted));
  const int64_t count = std::min(most <= 8 ? 8 : most_logprobs, vocabulary_);
  const auto trace = [count](std::span<const Value> in) {
    const Value logprobs = log_softmax(in[0], {1});
    std::vector<Value> results = top_k(logprobs, count, 1, true);
    results.push_back(take_along_axis(logprobs, expand_dims(in[1], {1}), 1));
    return results;
  };
  const std::vector<graph::Parameter> parameters{logits_parameter(vocabulary_), {"tokens", DType::i32, {{"rows"}}}};
  const auto results =
      scorers_.try_emplace(count, device_, parameters, trace).first->second.run(std::array{logits, tokens});
  const auto logprobs = results[0].to_vector<float>();
  const auto likeliest = results[1].to_vector<int64_t>();
  const auto own = results[2].to_vector<float>();
  for (size_t row = 0; row < draws.size(); ++row) {
    choices[row].score.logprob = own[row];
    for (int64_t i = 0; i < wanted(draws[row]); ++i)
      choices[row].score.likeliest.push_back(
          {static_cast<int32_t>(likeliest[row * count + i]), logprobs[row * count + i]});
  }
}

std::vector<Choice> Sampler::choose(const Network::Result& result, const std::vector<Draw>& draws) {
  const bool adjusts =
      any_sampling(draws, [](const Sampling& one) { return one.has_penalties() || !one.logit_bias.empty(); });
  const bool is_random = any_sampling(draws, [](const Sampling& one) { return !one.is_greedy(); });
  const Tensor tokens =
      adjusts || is_random ? drawn(adjusts ? adjusted(result.logits, draws) : result.logits, draws) : result.likeliest;
  std::vector<Choice> choices;
  for (const int32_t token : tokens.to_vector<int32_t>()) choices.push_back({token});
  if (any_sampling(draws, [](const Sampling& one) { return one.logprobs.has_value(); }))
    add_scores(result.logits, tokens, draws, choices);
  return choices;
}

}  // namespace treadle::llm
