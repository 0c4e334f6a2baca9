#include "llm/engine/engine.h"

#include <chrono>
#include <utility>

#include "treadle/cancel.h"

namespace treadle::llm {

Engine::Engine(ModelFiles& files, const LanguageModelOptions& options)
    : model_(files, options), scheduler_(model_), statistics_(scheduler_.statistics()) {}

LanguageModelStatistics Engine::statistics() {
  const Lock lock(mutex_);
  LanguageModelStatistics now = statistics_;
  now.waiting += std::ssize(arrivals_);
  return now;
}

void Engine::settle() {
  for (auto& sequence : std::exchange(arrivals_, {})) scheduler_.add(std::move(sequence));
  scheduler_.collect([](Sequence& sequence) { move_piece(sequence.produced, sequence.unread); });
  statistics_ = scheduler_.statistics();
  settled_.notify_all();
}

bool Engine::lead(Lock& lock, FunctionRef<void()> work) {
  const bool leads = !std::exchange(has_leader_, true);
  if (!leads) settled_.wait_for(lock, std::chrono::milliseconds(20));
  lock.unlock();
  std::exception_ptr error;
  try {
    CancellationScope::check();
    if (leads) work();
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  if (leads) {
    has_leader_ = false;
    settle();
  }
  if (error) std::rethrow_exception(error);
  return leads;
}

void Engine::add(std::shared_ptr<Sequence> sequence) {
  const Lock lock(mutex_);
  arrivals_.push_back(std::move(sequence));
  if (!has_leader_) settle();
}

void Engine::cancel(Sequence& sequence) {
  const Lock lock(mutex_);
  sequence.is_cancelled = true;
  if (!has_leader_ && sequence.unread.finish == Finish::not_yet) settle();
}

Completion Engine::next(Sequence& sequence, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  Lock lock(mutex_);
  while (sequence.unread.tokens.empty() && sequence.unread.finish == Finish::not_yet &&
         std::chrono::steady_clock::now() - start < std::chrono::duration<double>(seconds)) {
    lead(lock, [&] { scheduler_.step(); });
  }
  if (sequence.unread.finish != Finish::not_yet && sequence.error) std::rethrow_exception(sequence.error);
  Completion piece;
  move_piece(sequence.unread, piece);
  return piece;
}

void Engine::prepare(int64_t context) {
  const LanguageModelOptions& options = model_.options;
  const auto compile = [&] {
    // Plans serve the sizes between powers of two, and tables of pages grow fourfold.
    for (int64_t end = 512; end / 4 < std::min(context, options.context) || end == 512; end *= 4) {
      for (int64_t rows = 1; rows / 2 < options.batch; rows *= 2) model_.network.prepare(rows, 1, end);
      for (int64_t tokens = 2; tokens / 2 < std::min(options.prefill_chunk, end); tokens *= 2)
        model_.network.prepare(1, tokens, end);
    }
  };
  Lock lock(mutex_);
  while (!lead(lock, compile)) continue;
}

}  // namespace treadle::llm
