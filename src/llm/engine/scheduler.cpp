#include "llm/engine/scheduler.h"

#include <algorithm>

#include "llm/engine/guesses.h"
#include "treadle/cancel.h"

namespace treadle::llm {
namespace {

Network::Row row_of(const Sequence& sequence, int64_t first, int64_t end) {
  return {{sequence.tokens.begin() + first, sequence.tokens.begin() + end}, first, sequence.table.pages};
}

bool is_decoding(const Sequence& sequence) { return sequence.pending() == 1 && !sequence.logits; }

}  // namespace

Scheduler::Scheduler(LoadedModel& model)
    : model_(model),
      pool_(model.options.cache_tokens / page_tokens, page_tokens),
      sampler_(model.options.device, model.network.architecture()) {}

void Scheduler::add(std::shared_ptr<Sequence> sequence) {
  totals_.prompt_tokens += sequence->prompt_length;
  waiting_.push_back(std::move(sequence));
}

void Scheduler::step() {
  make_room();
  admit();
  // A sequence whose prompt ends in this step may have no page for its next token yet.
  std::vector<Work> decoding = decoding_work();
  attempt(prompt_work(), false);
  attempt(std::move(decoding), true);
}

void Scheduler::make_room() {
  for (size_t i = 0; i < running_.size(); ++i) {
    while (i < running_.size() && !pool_.grow(running_[i]->table, std::ssize(running_[i]->tokens))) {
      pool_.release(running_.back()->table);
      waiting_.push_front(std::move(running_.back()));
      running_.pop_back();
      ++totals_.preemptions;
    }
  }
}

void Scheduler::admit() {
  while (!waiting_.empty() && std::ssize(running_) < model_.options.batch) {
    Sequence& sequence = *waiting_.front();
    const std::span<const int32_t> tokens = sequence.tokens;
    // The last token's logits are needed, so it is always computed.
    if (!sequence.logits) pool_.adopt(sequence.table, tokens.first(tokens.size() - 1));
    if (!pool_.grow(sequence.table, std::ssize(tokens))) return pool_.release(sequence.table);
    if (sequence.logits) sequence.logits->clear();
    const int64_t adopted = sequence.table.published * page_tokens;
    if (sequence.computed == 0 && sequence.produced.cached_tokens == 0) {
      sequence.produced.cached_tokens = adopted;
      totals_.cached_tokens += adopted;
    }
    sequence.computed = adopted;
    running_.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  }
}

std::vector<Scheduler::Work> Scheduler::prompt_work() const {
  const int64_t chunk = model_.options.prefill_chunk;
  std::vector<Work> batch;
  int64_t longest = 0;
  int64_t real = 0;
  for (const auto& sequence : running_) {
    if (is_decoding(*sequence)) continue;
    const int64_t count = std::min(sequence->pending(), chunk);
    longest = std::max(longest, count);
    real += count;
    const int64_t padded = longest * (std::ssize(batch) + 1);
    if (!batch.empty() && (padded > std::min(chunk, 2 * real) || sequence->logits || batch[0].sequence->logits)) break;
    batch.push_back({sequence.get(), count});
  }
  return batch;
}

std::vector<Scheduler::Work> Scheduler::decoding_work() const {
  std::vector<Work> batch;
  for (const auto& sequence : running_) {
    if (is_decoding(*sequence)) batch.push_back({sequence.get(), 1});
  }
  return batch;
}

void Scheduler::attempt(std::vector<Work> batch, bool is_decoding) {
  if (batch.empty()) return;
  try {
    if (is_decoding) {
      guess(batch);
    } else if (model_.draft) {
      std::vector<Network::Row> rows;
      for (const auto& [sequence, count, guesses] : batch)
        rows.push_back(row_of(*sequence, sequence->computed, sequence->computed + count));
      model_.draft->run(rows, false);
    }
    advance(batch);
  } catch (const Cancelled&) {
    throw;
  } catch (...) {
    for (const Work& work : batch) {
      work.sequence->error = std::current_exception();
      work.sequence->finish(Finish::cancelled);
    }
  }
}

void Scheduler::guess(std::vector<Work>& batch) {
  if (!model_.draft && !model_.options.prompt_lookup) return;
  std::vector<int64_t> counts;
  std::vector<Network::Row> rows;
  for (Work& work : batch) {
    Sequence& sequence = *work.sequence;
    const int64_t length = std::ssize(sequence.tokens);
    const int64_t wanted = std::min(model_.options.guesses, sequence.longest - length - 1);
    counts.push_back(pool_.grow(sequence.table, length + wanted) ? wanted : 0);
    // The draft never saw the token before the last, if that was its own last guess.
    rows.push_back(row_of(sequence, std::max<int64_t>(length - 2, 0), length));
    if (!model_.draft) work.guesses = look_up_ending(sequence.tokens, counts.back());
  }
  if (!model_.draft) return;
  std::vector<Tokens> guesses = draft_guesses(*model_.draft, std::move(rows), counts);
  for (size_t i = 0; i < batch.size(); ++i) batch[i].guesses = std::move(guesses[i]);
}

void Scheduler::advance(const std::vector<Work>& batch) {
  std::vector<Network::Row> rows;
  int64_t scored = 1;
  for (const auto& [sequence, count, guesses] : batch) {
    rows.push_back(row_of(*sequence, sequence->computed, sequence->computed + count));
    std::ranges::copy(guesses, std::back_inserter(rows.back().tokens));
    scored = std::max(scored, std::ssize(guesses) + 1);
  }
  Sequence& first = *batch[0].sequence;
  const Network::Result result = model_.network.run(rows, scored > 1 || first.logits.has_value());
  if (first.logits) {
    first.logits->push_back(result.logits);
    first.computed += batch[0].count;
    if (first.pending() == 0) first.finish(Finish::length);
    return;
  }

  std::vector<Draw> draws;
  for (const auto& [sequence, count, guesses] : batch) {
    const std::span<const int32_t> tokens = sequence->tokens;
    draws.resize(draws.size() + scored - guesses.size() - 1);
    for (size_t taken = 0; taken <= guesses.size(); ++taken) {
      draws.push_back({count == sequence->pending() ? &sequence->sampling : nullptr,
                       tokens.first(sequence->prompt_length), tokens.subspan(sequence->prompt_length),
                       std::span(guesses).first(taken)});
    }
  }
  std::vector<Choice> choices = sampler_.choose(result, draws);
  for (size_t i = 0; i < batch.size(); ++i)
    commit(batch[i], std::span(choices).subspan(i * scored, scored).last(batch[i].guesses.size() + 1));
}

void Scheduler::commit(const Work& work, std::span<Choice> choices) {
  Sequence& sequence = *work.sequence;
  sequence.computed += work.count;
  totals_.guessed_tokens += std::ssize(work.guesses);
  // Each guess that was right leaves nothing pending, and makes the choice after it count.
  for (size_t i = 0; sequence.pending() == 0; ++i) {
    sequence.accept(choices[i].token, std::move(choices[i].score), model_.tokenizer);
    ++totals_.generated_tokens;
    if (sequence.has_finished() || i == work.guesses.size() || choices[i].token != work.guesses[i]) break;
    ++sequence.computed;
    ++totals_.accepted_guesses;
  }
  if (model_.options.shares_prefixes)
    pool_.publish(sequence.table, std::span(sequence.tokens).first(sequence.computed));
}

void Scheduler::collect(FunctionRef<void(Sequence&)> visit) {
  for (auto* sequences : {&running_, &waiting_}) {
    for (const auto& sequence : *sequences) {
      if (sequence->is_cancelled && !sequence->has_finished()) sequence->finish(Finish::cancelled);
      if (sequence->has_finished()) pool_.release(sequence->table);
      visit(*sequence);
    }
    std::erase_if(*sequences, [](const auto& sequence) { return sequence->has_finished(); });
  }
}

LanguageModelStatistics Scheduler::statistics() const {
  LanguageModelStatistics now = totals_;
  now.running = std::ssize(running_);
  now.waiting = std::ssize(waiting_);
  now.cache_bytes = pool_.size() * model_.page_bytes();
  now.pages = pool_.size();
  now.pages_in_use = pool_.in_use();
  return now;
}

}  // namespace treadle::llm
