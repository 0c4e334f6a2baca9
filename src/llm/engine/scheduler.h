#pragma once

#include <deque>

#include "llm/engine/loaded_model.h"
#include "llm/engine/sampler.h"
#include "llm/engine/sequence.h"

namespace treadle::llm {

/// Continuous batching. Sequences are served in the order that they came; when pages run out, the latest gives its own
/// up, and is computed again later. One thread uses it at a time.
class Scheduler {
 public:
  explicit Scheduler(LoadedModel& model);

  void add(std::shared_ptr<Sequence> sequence);
  /// Computes a chunk of prompts, and then the next tokens of all the sequences that have none left. A fault ends the
  /// sequences that met it. `Cancelled` is thrown, and loses nothing.
  void step();
  /// Calls `visit` for each sequence, and lets go of those that have finished or are cancelled.
  void collect(FunctionRef<void(Sequence&)> visit);

  LanguageModelStatistics statistics() const;

 private:
  /// The next tokens of a sequence that go through the network.
  struct Work {
    Sequence* sequence;
    int64_t count;
    Tokens guesses;
  };

  void admit();
  void make_room();
  std::vector<Work> prompt_work() const;
  std::vector<Work> decoding_work() const;
  void attempt(std::vector<Work> batch, bool is_decoding);
  void guess(std::vector<Work>& batch);
  void advance(const std::vector<Work>& batch);
  void commit(const Work& work, std::span<Choice> choices);

  LoadedModel& model_;
  PagePool pool_;
  Sampler sampler_;
  std::deque<std::shared_ptr<Sequence>> waiting_;
  std::deque<std::shared_ptr<Sequence>> running_;
  LanguageModelStatistics totals_;
};

}  // namespace treadle::llm
