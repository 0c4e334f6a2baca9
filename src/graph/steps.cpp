#include "graph/steps.h"

namespace treadle::graph {
namespace {

constexpr int timing_repeats = 10;

PlanStep public_step(const Plan::StepSummary& summary) {
  PlanStep step{summary.operations, summary.results, summary.origins};
  for (const runtime::Choice& choice : summary.choices) {
    step.choices.push_back({choice.family, choice.variant, runtime::describe(choice.config), choice.configurations,
                            choice.applicable, to_string(choice.source)});
  }
  return step;
}

}  // namespace

std::vector<PlanStep> steps_of(Function& function, std::span<const Tensor> arguments, bool timed) {
  std::vector<treadle::Shape> shapes;
  for (const Tensor& argument : arguments) shapes.push_back(argument.shape());
  const std::shared_ptr<const Plan> plan = function.plan_for(shapes)->plan;
  const std::vector<double> seconds =
      timed ? function.time_launches(arguments, timing_repeats) : std::vector<double>(plan->launches.size());

  std::vector<PlanStep> steps;
  for (const Plan::StepSummary& summary : plan->steps) steps.push_back(public_step(summary));
  for (size_t i = 0; i < plan->launches.size(); ++i) {
    PlanStep& step = steps[plan->launches[i].step];
    ++step.launches;
    step.seconds += seconds[i];
  }
  // Steps on constants ran when the plan was made.
  std::erase_if(steps, [](const PlanStep& step) { return step.launches == 0; });
  return steps;
}

}  // namespace treadle::graph
