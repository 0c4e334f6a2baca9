#include "tuner/contest.h"

#include <algorithm>
#include <cmath>

#include "tuner/results.h"

namespace treadle::tuner {
namespace {

/// A challenger must take less than this part of the champion's time, so that noise changes nothing.
constexpr double winning_ratio = 0.98;
constexpr int samples = 5;

/// Times a launch by replaying enough of them to hide the cost of starting.
class Stopwatch {
 public:
  /// `rough_seconds` is what `time_once` gave.
  Stopwatch(const Device& device, const Launch& launch, double rough_seconds) : device_(device) {
    constexpr double sample_seconds = 250e-6;
    constexpr double most_calls = 32;
    calls_ = static_cast<int>(std::clamp(sample_seconds / rough_seconds, 1.0, most_calls));
    recording_ = device.record([&] {
      for (int i = 0; i < calls_; ++i) launch();
    });
    recording_.replay();
  }

  /// The least time so far, since noise only ever adds.
  double sample() {
    return least_ = std::min(least_, device_.time([&] { recording_.replay(); }) / calls_);
  }

 private:
  const Device& device_;
  Recording recording_;
  int calls_;
  double least_ = HUGE_VAL;
};

/// It includes the host's share, so it is only an upper bound.
double time_once(const Device& device, const Launch& launch) {
  return device.time([&] { launch(); });
}

double time_well(const Device& device, const Launch& launch) {
  launch();
  Stopwatch stopwatch(device, launch, time_once(device, launch));
  for (int i = 1; i < samples; ++i) stopwatch.sample();
  return stopwatch.sample();
}

/// The challenger's time over the champion's. The slower it is, the sooner and the more roughly that is known.
double race(const Device& device, const Launch& challenger, const Launch& champion, double champion_seconds) {
  constexpr double host_seconds = 200e-6;
  const auto is_hopeless = [&](double seconds) { return seconds > 4 * champion_seconds + host_seconds; };
  double rough = time_once(device, challenger);
  if (is_hopeless(rough)) rough = time_once(device, challenger);
  if (is_hopeless(rough)) return HUGE_VAL;

  Stopwatch own(device, challenger, std::min(rough, champion_seconds));
  own.sample();
  if (const double ratio = own.sample() / champion_seconds; ratio > 1.15) return ratio;

  // By turns, so that both see the same clock speed and the same load.
  Stopwatch other(device, champion, std::min(rough, champion_seconds));
  for (int i = 1; i < samples; ++i) {
    other.sample();
    own.sample();
  }
  const double others = other.sample();
  return own.sample() / others;
}

double rounded_microseconds(double microseconds) { return std::round(microseconds * 1e3) / 1e3; }

}  // namespace

Contest::Contest(Problem problem, const std::optional<runtime::TuningEntry>& earlier) : problem_(std::move(problem)) {
  const std::vector<std::string>& candidates = problem_.candidates;
  const auto chosen = earlier ? std::ranges::find(candidates, earlier->choice) : candidates.end();
  const bool resumes = chosen != candidates.end();
  entry_ = resumes ? *earlier : runtime::TuningEntry{.choice = candidates[0], .tried = {candidates[0]}};
  if (resumes && challengers().empty()) return;

  untuned_ = problem_.build(0);
  champion_ = entry_.choice == candidates[0] ? untuned_ : problem_.build(chosen - candidates.begin());
  champion_seconds_ = time_well(problem_.device, champion_);
  if (!resumes) entry_.microseconds = entry_.untuned_microseconds = rounded_microseconds(champion_seconds_ * 1e6);
}

std::vector<size_t> Contest::challengers() const {
  std::vector<size_t> untried;
  for (size_t i = 0; i < problem_.candidates.size(); ++i) {
    if (!entry_.tried.contains(problem_.candidates[i])) untried.push_back(i);
  }
  return untried;
}

std::optional<std::string> Contest::challenge(size_t candidate, const Launch& launch) {
  const double ratio = race(problem_.device, launch, champion_, champion_seconds_);
  const bool is_faster = ratio < winning_ratio;
  const std::optional<std::string> fault = is_faster ? check(launch) : std::nullopt;
  entry_.tried.insert(problem_.candidates[candidate]);
  if (!is_faster || fault) return fault;
  champion_ = launch;
  champion_seconds_ *= ratio;
  entry_.choice = problem_.candidates[candidate];
  entry_.microseconds = rounded_microseconds(entry_.microseconds * ratio);
  return std::nullopt;
}

std::optional<std::string> Contest::check(const Launch& launch) {
  if (expected_.empty()) expected_ = results_of(untuned_);
  if (!can_check_against(expected_)) return "it cannot be checked, since the untuned results are empty or all NaN";
  return find_difference(results_of(launch), expected_, problem_.least_tolerance);
}

}  // namespace treadle::tuner
