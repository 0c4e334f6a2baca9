#pragma once

#include "treadle/tuning.h"

namespace treadle::tuner {

/// One line of standard error, which is redrawn until the bar is destroyed.
class ProgressBar {
 public:
  explicit ProgressBar(double budget_seconds) : budget_seconds_(budget_seconds) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void draw(const TuningProgress& progress);

 private:
  double budget_seconds_;
  bool is_drawn_ = false;
};

}  // namespace treadle::tuner
