#pragma once

#include <condition_variable>
#include <mutex>

#include "llm/engine/scheduler.h"

namespace treadle::llm {

/// Shares a scheduler among threads. It has none of its own: one of those that wait runs each step, for them all.
class Engine {
 public:
  Engine(ModelFiles& files, const LanguageModelOptions& options);

  const LoadedModel& model() const { return model_; }
  LanguageModelStatistics statistics();

  void add(std::shared_ptr<Sequence> sequence);
  /// As `Generation::next`. Throws what ended the sequence.
  Completion next(Sequence& sequence, double seconds);
  void cancel(Sequence& sequence);
  void prepare(int64_t context);

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Runs `work` as the one thread that uses the scheduler and the networks, unless another is that. Then it waits a
  /// little, and returns false.
  bool lead(Lock& lock, FunctionRef<void()> work);
  /// Exchanges news with the scheduler, while nobody leads.
  void settle();

  LoadedModel model_;
  Scheduler scheduler_;
  std::mutex mutex_;
  std::condition_variable settled_;
  bool has_leader_ = false;
  std::vector<std::shared_ptr<Sequence>> arrivals_;
  LanguageModelStatistics statistics_;
};

}  // namespace treadle::llm
