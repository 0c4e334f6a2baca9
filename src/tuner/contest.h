#pragma once

#include <optional>

#include "runtime/tuning/table.h"
#include "tuner/problem.h"

namespace treadle::tuner {

/// The search for one problem. Each candidate challenges the fastest so far.
class Contest {
 public:
  /// Takes up where `earlier` left off, unless its choice is no longer a candidate.
  Contest(Problem problem, const std::optional<runtime::TuningEntry>& earlier);

  const Problem& problem() const { return problem_; }
  const runtime::TuningEntry& entry() const { return entry_; }
  /// The candidates that have not been tried.
  std::vector<size_t> challengers() const;
  /// In one run of whatever is being tuned.
  double total_microseconds() const { return entry_.untuned_microseconds * static_cast<double>(problem_.uses); }

  /// Makes `launch` the champion if it is faster and right. Gives the reason if it is faster and wrong.
  std::optional<std::string> challenge(size_t candidate, const Launch& launch);
  void forfeit(size_t candidate) { entry_.tried.insert(problem_.candidates[candidate]); }

 private:
  std::optional<std::string> check(const Launch& launch);

  Problem problem_;
  runtime::TuningEntry entry_;
  Launch untuned_;
  Launch champion_;
  double champion_seconds_ = 0;  ///< In this process. The entry's times keep the scale of the one that began it.
  std::vector<Tensor> expected_;
};

}  // namespace treadle::tuner
