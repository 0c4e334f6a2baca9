#include <algorithm>
#include <cstdio>
#include <fstream>
#include <numeric>

#include "model_arguments.h"
#include "steps.h"
#include "text.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

struct ProfileOptions {
  ModelArguments model;
  std::string trace;
};

/// In Chrome's trace format, which Perfetto opens. The steps were timed alone, and are laid end to end.
void write_trace(const std::string& path, const std::vector<PlanStep>& steps) {
  std::vector<Json> events;
  double start = 0;
  for (const PlanStep& step : steps) {
    const Json details =
        Json::object({{"nodes", join(step.nodes)}, {"results", step.results}, {"variants", describe_variants(step)}});
    events.push_back(Json::object({{"name", step.operations},
                                   {"ph", "X"},
                                   {"pid", int64_t{1}},
                                   {"tid", int64_t{1}},
                                   {"ts", start * 1e6},
                                   {"dur", step.seconds * 1e6},
                                   {"args", details}}));
    start += step.seconds;
  }
  std::ofstream file(path);
  if (!(file << Json::object({{"traceEvents", Json::array(events)}}).text() << std::endl)) {
    throw FileError(path + ": cannot write the trace");
  }
}

void print_table(std::vector<PlanStep> steps) {
  const double total =
      std::transform_reduce(steps.begin(), steps.end(), 0.0, std::plus(), std::mem_fn(&PlanStep::seconds));
  std::ranges::stable_sort(steps, std::greater(), &PlanStep::seconds);
  std::printf("%10s %6s  %s\n", "us", "share", "operations -> results [variants] (nodes)");
  for (const PlanStep& step : steps) {
    std::printf("%10.1f %5.1f%%  %s -> %s [%s] (%s)\n", step.seconds * 1e6, total > 0 ? 100 * step.seconds / total : 0,
                step.operations.c_str(), step.results.c_str(), describe_variants(step).c_str(),
                join(step.nodes).c_str());
  }
  std::printf("%10.1f in %zu steps, each timed alone\n", total * 1e6, steps.size());
}

Exit profile_model(const ProfileOptions& options, const CommonOptions& common) {
  const Model model = options.model.load(common);
  const std::vector<PlanStep> steps = model.profile(options.model.inputs_for(model));
  if (!options.trace.empty()) write_trace(options.trace, steps);
  if (common.json) {
    Json::object({{"device", model.device().info().name}, {"steps", to_json(steps, true)}}).print();
  } else {
    print_table(steps);
  }
  return Exit::success;
}

}  // namespace

Action profile(Arguments& arguments) {
  const auto options = std::make_shared<ProfileOptions>();
  options->model.declare(arguments, false);
  arguments.text("--trace", "FILE", options->trace, "Write a trace for Perfetto");
  return [options](const CommonOptions& common) { return profile_model(*options, common); };
}

}  // namespace treadle::cli
