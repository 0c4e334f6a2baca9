#include <cinttypes>
#include <cstdio>

#include "json.h"
#include "model_arguments.h"
#include "terminal.h"
#include "treadle/tuning.h"

namespace treadle::cli {
namespace {

struct TuneArguments {
  ModelArguments model;
  std::string output = "treadle.tuning.json";
  int seconds = 60;
  bool progress = false;
};

struct TuningArguments {
  std::vector<std::string> files;
  std::string output;
};

Json to_json(const std::vector<TunedProblem>& problems) {
  std::vector<Json> items;
  for (const TunedProblem& tuned : problems) {
    items.push_back(Json::object({{"device", tuned.device},
                                  {"problem", tuned.problem},
                                  {"choice", tuned.choice},
                                  {"microseconds", tuned.microseconds},
                                  {"untuned_microseconds", tuned.untuned_microseconds},
                                  {"candidates_tried", tuned.candidates_tried}}));
  }
  return Json::array(items);
}

void print_problems(const std::vector<TunedProblem>& problems) {
  for (size_t i = 0; i < problems.size(); ++i) {
    const TunedProblem& tuned = problems[i];
    if (i == 0 || tuned.device != problems[i - 1].device)
      std::printf("%s\n%12s%12s  %s\n", tuned.device.c_str(), "untuned us", "tuned us", "problem and choice");
    std::printf("%12.2f%12.2f  %s\n%28s%s\n", tuned.untuned_microseconds, tuned.microseconds, tuned.problem.c_str(), "",
                tuned.choice.c_str());
  }
}

Json to_json(const TuningReport& report) {
  std::vector<Json> rejected;
  for (const auto& [problem, candidate, reason] : report.rejected)
    rejected.push_back(Json::object({{"problem", problem}, {"candidate", candidate}, {"reason", reason}}));
  return Json::object({{"problems", to_json(report.problems)},
                       {"rejected", Json::array(rejected)},
                       {"candidates_tried", report.candidates_tried},
                       {"candidates_left", report.candidates_left}});
}

Exit run_tuner(const TuneArguments& arguments, const CommonOptions& common) {
  const Model model = arguments.model.load(common);
  const TuningReport report = tune_model(model, arguments.model.inputs_for(model),
                                         {.file = arguments.output,
                                          .seconds = static_cast<double>(arguments.seconds),
                                          .progress_bar = arguments.progress || is_terminal(stderr)});
  if (common.json) {
    to_json(report).print();
    return Exit::success;
  }
  print_problems(report.problems);
  for (const auto& [problem, candidate, reason] : report.rejected)
    std::fprintf(stderr, "passed over %s for %s: %s\n", candidate.c_str(), problem.c_str(), reason.c_str());
  std::printf("tried %" PRId64 " candidates, and wrote %s\n", report.candidates_tried, arguments.output.c_str());
  if (report.candidates_left > 0)
    std::printf("%" PRId64 " are left; run this again to go on\n", report.candidates_left);
  return Exit::success;
}

Exit show_tuning(const TuningArguments& arguments, const CommonOptions& common) {
  Tuning all;
  for (const std::string& file : arguments.files) all = all.merged_with(Tuning::load(file));
  if (!arguments.output.empty()) all.add_to(arguments.output);
  if (common.json) {
    to_json(all.problems()).print();
  } else {
    print_problems(all.problems());
  }
  return Exit::success;
}

}  // namespace

Action tune(Arguments& arguments) {
  const auto given = std::make_shared<TuneArguments>();
  given->model.declare(arguments, false);
  arguments.text("-o,--output", "FILE", given->output, "The tuning file to add to; by default treadle.tuning.json");
  arguments.count("--seconds", given->seconds, "How long to search; by default 60");
  arguments.flag("--progress", given->progress, "Draw the progress bar even without a terminal");
  return [given](const CommonOptions& common) { return run_tuner(*given, common); };
}

Action tuning(Arguments& arguments) {
  const auto given = std::make_shared<TuningArguments>();
  arguments.each("files", "FILE", [given](const std::string& file) { given->files.push_back(file); }, "Tuning files");
  arguments.text("-o,--output", "FILE", given->output, "Merge them into this file");
  return [given](const CommonOptions& common) { return show_tuning(*given, common); };
}

}  // namespace treadle::cli
