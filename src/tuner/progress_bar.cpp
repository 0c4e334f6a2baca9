#include "tuner/progress_bar.h"

#include <algorithm>
#include <cstdio>

#include "base/format.h"

namespace treadle::tuner {

ProgressBar::~ProgressBar() {
  if (is_drawn_) std::fputc('\n', stderr);
}

void ProgressBar::draw(const TuningProgress& progress) {
  constexpr int width = 30;
  // The search ends with its candidates or with its time, whichever is first.
  const double part = std::max(static_cast<double>(progress.candidates_done) / static_cast<double>(progress.candidates),
                               progress.seconds / budget_seconds_);
  const std::string filled(static_cast<size_t>(std::min(part, 1.0) * width), '#');
  const std::string line = formatted("\rtuning [{:<{}}] {} of {} candidates, {:.0f} s", filled, width,
                                     progress.candidates_done, progress.candidates, progress.seconds);
  std::fputs(line.c_str(), stderr);
  is_drawn_ = true;
}

}  // namespace treadle::tuner
