#include "treadle/tuning.h"

#include "base/error.h"
#include "runtime/context.h"
#include "runtime/tuning/choices.h"
#include "tuner/search.h"
#include "tuner/survey.h"

namespace treadle {
namespace {

/// Its prefix keeps it apart from the families' problems.
std::string problem_name(const TunableKernel& kernel) { return "kernel " + kernel.problem; }

std::vector<std::string> candidates_of(const TunableKernel& kernel) {
  require(!kernel.configurations.empty(), "{} has no configurations", problem_name(kernel));
  std::vector<std::string> names;
  for (const TunableKernel::Configuration& configuration : kernel.configurations)
    names.push_back(runtime::describe({configuration.begin(), configuration.end()}));
  return names;
}

}  // namespace

struct Tuning::State {
  runtime::TuningTable table;
};

Tuning::Tuning() : Tuning(State()) {}
Tuning::Tuning(State state) : state_(std::make_shared<const State>(std::move(state))) {}
Tuning Tuning::load(const std::string& path) { return Tuning({runtime::read_tuning(path)}); }
Tuning Tuning::parse(std::string_view text) { return Tuning({runtime::parse_tuning(text)}); }

std::vector<TunedProblem> Tuning::problems() const {
  std::vector<TunedProblem> all;
  for (const auto& [device, problems] : state_->table) {
    for (const auto& [problem, entry] : problems) all.push_back(tuner::summary_of(device, problem, entry));
  }
  return all;
}

Tuning Tuning::merged_with(const Tuning& other) const {
  State both = *state_;
  merge_into(both.table, other.state_->table);
  return Tuning(std::move(both));
}

void Tuning::add_to(const std::string& path) const {
  runtime::update_tuning(path, [&](runtime::TuningTable& table) { merge_into(table, state_->table); });
}

void Tuning::use() const { runtime::use_table(state_->table); }

TuningReport tune_model(const Model& model, const NamedTensors& inputs, const TuningOptions& options) {
  return tune_routine([&] { model.run(inputs); }, options);
}

TuningReport tune_routine(FunctionRef<void()> routine, const TuningOptions& options) {
  return tuner::search([&] { return tuner::survey(routine); }, options);
}

TuningReport tune_kernel(const TunableKernel& kernel, const TuningOptions& options) {
  require(kernel.build != nullptr, "{} has no way to build its configurations", problem_name(kernel));
  const auto build = [&](size_t candidate) {
    TunableKernel::Launch launch = kernel.build(kernel.configurations[candidate]);
    require(launch != nullptr, "building gave no launch");
    return launch;
  };
  const tuner::Problem problem{kernel.device, problem_name(kernel), candidates_of(kernel), build};
  return tuner::search([&] { return std::vector{problem}; }, options);
}

TunableKernel::Configuration tuned_configuration(const TunableKernel& kernel) {
  const std::vector<std::string> candidates = candidates_of(kernel);
  const auto choices = runtime::choices_in_use(kernel.device.context()->device());
  for (const runtime::TunedChoices::Pick& pick : choices->find(problem_name(kernel))) {
    const auto found = std::ranges::find(candidates, pick.candidate);
    if (found != candidates.end()) return kernel.configurations[found - candidates.begin()];
  }
  return kernel.configurations[0];
}

}  // namespace treadle
