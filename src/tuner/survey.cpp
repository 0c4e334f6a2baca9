#include "tuner/survey.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "graph/fusion.h"
#include "graph/observation.h"
#include "graph/primitives/leaves.h"
#include "runtime/tuning/choices.h"
#include "tuner/results.h"

namespace treadle::tuner {
namespace {

using graph::Node;

/// A graph that was run, from which any step can be compiled alone.
class TracedRun {
 public:
  TracedRun(const graph::ObservedRun& run, graph::FusedGraph graph)
      : device_(run.device), options_(run.options), values_(run.values), graph_(std::move(graph)) {}

  const Device& device() const { return device_; }
  const graph::Fusion& fusion() const { return *graph_.fusion; }

  graph::StepPlan compile(int step, runtime::TunedChoices choices) const {
    graph::Options options = options_;
    options.kernels.tuned = std::make_shared<const runtime::TunedChoices>(std::move(choices));
    return make_step_plan(*device_.context(), graph_, step, options);
  }

  runtime::TunedChoices untuned_choices() const { return runtime::shipped_choices(device_.context()->device()); }

  Launch launcher(const graph::StepPlan& step, std::vector<Tensor> arguments) const {
    const auto sized = std::make_shared<const graph::SizedPlan>(step.plan, values_, *device_.context());
    const auto executor = std::make_shared<graph::Executor>(device_.context());
    return [sized, executor, arguments = std::move(arguments)] { return executor->run(sized, arguments); };
  }

  /// Variants may round differently in the narrowest type that the anchor reads.
  double least_tolerance(int step) const {
    double tolerance = 0;
    for (const graph::Value& input : fusion().steps[step].anchor->inputs) {
      const bool is_tf32 = options_.kernels.tf32 && input.dtype() == DType::f32;
      tolerance = std::max(tolerance, tolerance_for(is_tf32 ? DType::f16 : input.dtype()));
    }
    return tolerance;
  }

 private:
  Device device_;
  graph::Options options_;
  sym::Bindings values_;
  graph::FusedGraph graph_;
};

class Survey {
 public:
  void add(graph::ObservedRun run, FunctionRef<graph::FusedGraph()> trace) {
    require(!run.device.context()->is_capturing(), "work cannot be tuned while it is being recorded");
    if (!runs_by_plan_.contains(run.sized)) {
      runs_.push_back({std::make_shared<const TracedRun>(run, trace()), std::move(run.arguments)});
      runs_by_plan_[run.sized] = runs_.size() - 1;
    }
    ++runs_[runs_by_plan_[run.sized]].count;
  }

  std::vector<Problem> find_problems() {
    for (const DistinctRun& run : runs_) {
      for (const size_t problem : run_by_steps(run.traced, run.arguments)) problems_[problem].uses += run.count;
    }
    return std::move(problems_);
  }

 private:
  struct DistinctRun {
    std::shared_ptr<const TracedRun> traced;
    std::vector<Tensor> arguments;
    int64_t count = 0;
  };

  /// Gives the position of each problem, as often as it occurs.
  std::vector<size_t> run_by_steps(const std::shared_ptr<const TracedRun>& run, std::span<const Tensor> arguments) {
    const graph::Fusion& fusion = run->fusion();
    std::vector<int> steps = fusion.schedule;
    std::erase_if(steps, [&](int step) { return fusion[*fusion.steps[step].anchor].constant; });
    runtime::TunedChoices listing = run->untuned_choices();
    listing.lists_candidates = true;
    std::vector<graph::StepPlan> plans(steps.size());
    parallel_for(std::ssize(steps), [&](int64_t i) { plans[i] = run->compile(steps[i], listing); });

    std::unordered_map<const Node*, size_t> last_reader;
    for (size_t i = 0; i < plans.size(); ++i) {
      for (const Node* node : plans[i].arguments) last_reader[node] = i;
    }
    std::unordered_map<const Node*, Tensor> live;
    std::vector<size_t> found;
    for (size_t i = 0; i < plans.size(); ++i) {
      std::vector<Tensor> inputs;
      for (const Node* node : plans[i].arguments) {
        const auto* argument = node->as<graph::Argument>();
        inputs.push_back(argument != nullptr ? arguments[argument->position] : live.at(node));
        if (last_reader[node] == i) live.erase(node);
      }
      const std::vector<Tensor> outputs = run->launcher(plans[i], inputs)();
      for (size_t j = 0; j < outputs.size(); ++j) live.emplace(fusion.steps[steps[i]].stored[j], outputs[j]);
      for (const runtime::Choice& choice : plans[i].plan->steps.back().choices) {
        if (choice.candidates.size() > 1) found.push_back(find_or_add(choice, run, steps[i], inputs));
      }
    }
    return found;
  }

  size_t find_or_add(const runtime::Choice& choice, const std::shared_ptr<const TracedRun>& run, int step,
                     const std::vector<Tensor>& inputs) {
    const std::string device = runtime::tuning_name(run->device().context()->device());
    const auto [position, is_new] = positions_.try_emplace({device, choice.problem}, problems_.size());
    if (!is_new) return position->second;
    const auto build = [=](size_t candidate) {
      runtime::TunedChoices choices = run->untuned_choices();
      choices.add(choice.problem, {choice.candidates[candidate], runtime::ChoiceSource::tuned});
      return run->launcher(run->compile(step, std::move(choices)), inputs);
    };
    problems_.push_back({run->device(), choice.problem, choice.candidates, build, 0, run->least_tolerance(step)});
    return position->second;
  }

  std::vector<Problem> problems_;
  std::map<std::pair<std::string, std::string>, size_t> positions_;
  std::vector<DistinctRun> runs_;
  std::map<std::shared_ptr<const graph::SizedPlan>, size_t> runs_by_plan_;
};

}  // namespace

std::vector<Problem> survey(FunctionRef<void()> routine) {
  Survey survey;
  graph::observe_runs(routine, [&](graph::ObservedRun run, FunctionRef<graph::FusedGraph()> trace) {
    survey.add(std::move(run), trace);
  });
  return survey.find_problems();
}

}  // namespace treadle::tuner
