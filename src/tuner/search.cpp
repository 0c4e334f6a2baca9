#include "tuner/search.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/parallel.h"
#include "base/system.h"
#include "runtime/context.h"
#include "runtime/tuning/choices.h"
#include "treadle/cancel.h"
#include "tuner/contest.h"
#include "tuner/progress_bar.h"

namespace treadle::tuner {
namespace {

using Clock = std::chrono::steady_clock;
using runtime::TuningEntry;
using runtime::TuningTable;

/// A contest, and what the file last held for it.
struct Standing {
  std::string device;
  std::optional<TuningEntry> in_file;
  Contest contest;
};

struct Attempt {
  Contest* contest;
  size_t candidate;
  double priority;
  Launch launch;
  std::optional<std::string> failure;
};

std::optional<TuningEntry> entry_in(TuningTable& table, const std::string& device, const std::string& problem) {
  const auto found = table[device].find(problem);
  return found != table[device].end() ? std::optional(found->second) : std::nullopt;
}

/// Gives the message of an error after which the search can go on.
std::optional<std::string> failure_of(FunctionRef<void()> work) {
  try {
    work();
    return std::nullopt;
  } catch (const DeviceLost&) {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
}

class Search {
 public:
  explicit Search(const TuningOptions& options) : options_(options), bar_(options.seconds) {}

  TuningReport run(std::vector<Problem> problems, TuningTable earlier) {
    for (Problem& problem : problems) {
      const std::string device = runtime::tuning_name(problem.device.context()->device());
      const std::optional<TuningEntry> entry = entry_in(earlier, device, problem.name);
      const std::string name = problem.name;
      standings_.push_back({device, entry, with_context(name, [&] { return Contest(std::move(problem), entry); })});
    }
    try {
      try_candidates();
    } catch (...) {
      save();
      throw;
    }
    save();
    return finish_report();
  }

 private:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  bool is_out_of_time() const { return report_.candidates_tried > 0 && seconds() >= options_.seconds; }

  /// A problem gets turns in proportion to its time, so that a short budget goes where it can gain most.
  std::vector<Attempt> order_attempts() {
    std::vector<Attempt> attempts;
    for (Standing& standing : standings_) {
      Contest& contest = standing.contest;
      auto turn = static_cast<double>(contest.entry().tried.size());
      for (const size_t candidate : contest.challengers())
        attempts.push_back({&contest, candidate, contest.total_microseconds() / ++turn});
    }
    std::ranges::stable_sort(attempts, std::greater(), &Attempt::priority);
    return attempts;
  }

  /// Compiling and timing alternate, since busy processors would disturb the times.
  void try_candidates() {
    std::vector<Attempt> attempts = order_attempts();
    report_.candidates_left = std::ssize(attempts);
    for (std::span<Attempt> rest = attempts; !rest.empty() && !is_out_of_time();) {
      const std::span<Attempt> batch = rest.first(std::min<size_t>(rest.size(), 2 * processor_count()));
      rest = rest.subspan(batch.size());
      parallel_for(std::ssize(batch), [&](int64_t i) {
        Attempt& attempt = batch[i];
        attempt.failure = failure_of([&] { attempt.launch = attempt.contest->problem().build(attempt.candidate); });
      });
      for (Attempt& attempt : batch) {
        if (is_out_of_time()) break;
        judge(attempt);
        note_progress();
      }
      save();
    }
  }

  void judge(Attempt& attempt) {
    Contest& contest = *attempt.contest;
    const std::string& candidate = contest.problem().candidates[attempt.candidate];
    const Launch launch = std::exchange(attempt.launch, nullptr);
    std::optional<std::string> reason = attempt.failure;
    try {
      if (!reason) {
        if (const auto failure = failure_of([&] { reason = contest.challenge(attempt.candidate, launch); }))
          reason = failure;
      }
    } catch (DeviceLost& error) {
      // The next search must not run into it again.
      contest.forfeit(attempt.candidate);
      error.add_context(formatted("{}, as {}", contest.problem().name, candidate));
      throw;
    }
    if (!reason) return;
    contest.forfeit(attempt.candidate);
    report_.rejected.push_back({contest.problem().name, candidate, *reason});
  }

  void note_progress() {
    ++report_.candidates_tried;
    --report_.candidates_left;
    const TuningProgress progress{report_.candidates_tried, report_.candidates_tried + report_.candidates_left,
                                  seconds()};
    if (options_.progress_bar) bar_.draw(progress);
    if (options_.progress) options_.progress(progress);
    CancellationScope::check();
  }

  void save() {
    runtime::update_tuning(options_.file, [&](TuningTable& table) {
      for (Standing& standing : standings_) {
        const std::string& problem = standing.contest.problem().name;
        const TuningEntry& own = standing.contest.entry();
        const std::optional<TuningEntry> found = entry_in(table, standing.device, problem);
        const bool has_other_writer = found && found != standing.in_file;
        table[standing.device][problem] = has_other_writer ? merged(*found, own) : own;
        if (!has_other_writer) standing.in_file = own;
      }
    });
  }

  TuningReport finish_report() {
    std::ranges::stable_sort(standings_, std::greater(),
                             [](const Standing& standing) { return standing.contest.total_microseconds(); });
    for (const auto& [device, in_file, contest] : standings_)
      report_.problems.push_back(summary_of(device, contest.problem().name, contest.entry()));
    return std::move(report_);
  }

  const TuningOptions& options_;
  Clock::time_point start_ = Clock::now();
  ProgressBar bar_;
  std::vector<Standing> standings_;
  TuningReport report_;
};

}  // namespace

TuningReport search(FunctionRef<std::vector<Problem>()> find_problems, const TuningOptions& options) {
  require(!options.file.empty(), "tuning needs a file to write");
  require(options.seconds > 0, "the time for tuning must be positive, got {} seconds", options.seconds);
  TuningTable earlier;
  runtime::update_tuning(options.file, [&](const TuningTable& table) { earlier = table; });
  Search search(options);
  return search.run(find_problems(), std::move(earlier));
}

TunedProblem summary_of(const std::string& device, const std::string& problem, const TuningEntry& entry) {
  return {device, problem, entry.choice, entry.microseconds, entry.untuned_microseconds, std::ssize(entry.tried)};
}

}  // namespace treadle::tuner
