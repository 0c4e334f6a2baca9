#include "graph/plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/parallel.h"
#include "graph/constants.h"
#include "graph/lowering.h"
#include "graph/node_map.h"
#include "graph/primitives/leaves.h"
#include "graph/primitives/views.h"
#include "graph/rewrites/float16.h"
#include "graph/rewrites/rewrites.h"
#include "graph/rewrites/split_weights.h"
#include "graph/tracing.h"
#include "runtime/array.h"
#include "runtime/tuning/choices.h"

namespace treadle::graph {
namespace {

using Role = Plan::Role;

/// Each output needs a kernel that writes it, and memory of its own.
void make_distinct(std::vector<Value>& outputs) {
  NodeSet seen;
  for (Value& output : outputs) {
    if (seen.insert(&output.node()) && !output.node().inputs.empty()) continue;
    const auto copy = std::make_shared<Node>();
    copy->primitive = std::make_shared<Reshape>();
    copy->inputs = {output};
    copy->type = output.type();
    copy->reads_arguments = output.node().reads_arguments;
    output = Value(copy);
  }
}

Plan::StepSummary summarize(const Step& step, const LoweredStep& lowered) {
  Plan::StepSummary summary{.choices = lowered.recipe.choices()};
  std::vector<std::string_view> operations;
  std::vector<TensorType> results;
  for (const Node* node : step.computed) {
    if (node->inputs.empty() || node->as<Result>() != nullptr || (node->as<View>() != nullptr && node != step.anchor))
      continue;
    operations.push_back(node->primitive->name());
    if (node->origin && std::ranges::count(summary.origins, *node->origin) == 0)
      summary.origins.push_back(*node->origin);
  }
  for (const Node* node : step.stored) results.push_back(node->type);
  summary.operations = join(operations, " ");
  summary.results = join(results);
  return summary;
}

/// Names what a kernel computes. Slots depend on the rest of its step, and must not keep plans from sharing a weight.
Digest digest_without_slots(ir::Kernel kernel) {
  for (const ir::Id global : kernel.declared(ir::Op::global)) kernel.instructions[global].attributes[0] = 0;
  return digest_of(kernel);
}

struct CompiledStep {
  LoweredStep lowered;
  std::vector<std::shared_ptr<const device::Program>> programs;
  std::vector<Digest> digests;
};

/// Refuses, before anything is compiled for it, a step that the device could not hold.
void check_sizes(const Step& step, const runtime::Context& context, const sym::Bindings& sizes) {
  for (const Node* node : step.stored) {
    const std::vector<int64_t> shape = sym::evaluate(node->shape(), sizes);
    require_room(context, runtime::checked_bytes(node->type.dtype, shape),
                 formatted("a {} tensor of shape {}", node->type.dtype, shape));
  }
}

class PlanBuilder {
 public:
  PlanBuilder(runtime::Context& context, std::span<const Node* const> outputs, sym::Hints hints,
              Predecessors predecessors = {})
      : context_(context), hints_(std::move(hints)), predecessors_(std::move(predecessors)) {
    for (const Node* output : outputs) {
      if (predecessors_.contains(output)) plan_.in_place.push_back(plan_.outputs.size());
      assign(*output, Role::output, plan_.outputs.size());
      plan_.outputs.push_back(output->type);
    }
  }

  void assign(const Node& node, Role role, size_t position) {
    Plan::Buffer& buffer = plan_.buffers[buffer_of(node)];
    buffer.role = role;
    buffer.position = position;
  }

  /// Compiles them in parallel.
  void add_steps(const Fusion& fusion, std::span<const int> schedule, kernels::Options options) {
    if (!options.tuned) options.tuned = runtime::choices_in_use(context_.device());
    const LoweredStep blank{kernels::Recipe(context_.capabilities(), options, hints_.values())};
    std::vector<CompiledStep> steps(schedule.size(), {blank});
    parallel_for(std::ssize(steps), [&](int64_t i) {
      const Step& step = fusion.steps[schedule[i]];
      with_context(step.anchor->origin ? *step.anchor->origin : step.anchor->primitive->name(), [&] {
        check_sizes(step, context_, hints_.values());
        lower_step(fusion, schedule[i], steps[i].lowered, predecessors_);
        for (kernels::Recipe::Pass& pass : steps[i].lowered.recipe.passes()) {
          steps[i].programs.push_back(pass.kernel ? context_.kernels().get(*pass.kernel) : nullptr);
          steps[i].digests.push_back(pass.kernel ? digest_without_slots(std::move(*pass.kernel)) : Digest());
          pass.kernel.reset();
        }
        for (const auto& [position, pass] : steps[i].lowered.prebuilt) {
          steps[i].digests[position] = pass.digest;
          steps[i].programs[position] = pass.program;
        }
      });
    });
    for (size_t i = 0; i < steps.size(); ++i) add_step(fusion.steps[schedule[i]], steps[i]);
  }

  Plan finish() {
    plan_.guards = hints_.guards();
    settle_constants(context_, plan_, sources_);
    return std::move(plan_);
  }

 private:
  void add_step(const Step& step, CompiledStep& compiled) {
    kernels::Recipe& recipe = compiled.lowered.recipe;
    for (const Condition& guard : recipe.hints().guards()) hints_.add_guard(guard);
    for (const std::string& fault : compiled.lowered.faults) context_.register_fault(fault);

    std::vector<size_t> by_slot;
    for (const kernels::Memory& memory : recipe.memories()) {
      const auto node = compiled.lowered.nodes.find(memory.slot);
      by_slot.push_back(node != compiled.lowered.nodes.end() ? buffer_of(*node->second) : plan_.buffers.size());
      if (by_slot.back() < plan_.buffers.size()) continue;
      plan_.buffers.push_back(
          {memory.slot == compiled.lowered.status_slot ? Role::status : Role::temporary, memory.dtype, memory.length});
    }
    for (kernels::Recipe::Repeat repeat : recipe.repeats()) {
      repeat.first += plan_.launches.size();
      repeat.end += plan_.launches.size();
      plan_.repeats.push_back(std::move(repeat));
    }
    for (size_t i = 0; i < recipe.passes().size(); ++i) {
      Plan::Launch& launch = plan_.launches.emplace_back(Plan::Launch{compiled.programs[i], {}, plan_.steps.size()});
      sources_.kernels.push_back(compiled.digests[i]);
      if (!launch.program) {
        launch.transfer = recipe.passes()[i].transfer;
        for (const int slot : recipe.passes()[i].slots) launch.buffers.push_back(by_slot[slot]);
        continue;
      }
      for (const auto& buffer : launch.program->signature().buffers) launch.buffers.push_back(by_slot[buffer.slot]);
    }
    plan_.steps.push_back(summarize(step, compiled.lowered));
  }

  size_t buffer_of(const Node& node) {
    if (predecessors_.contains(&node)) return buffer_of(*predecessors_.at(&node));
    if (const size_t* known = buffers_.find(&node)) return *known;
    const size_t index = buffers_[&node] = plan_.buffers.size();
    Plan::Buffer& buffer =
        plan_.buffers.emplace_back(Plan::Buffer{Role::temporary, node.type.dtype, sym::product(node.shape())});
    if (const auto* argument = node.as<Argument>()) {
      buffer.role = Role::argument;
      buffer.position = argument->position;
    } else if (const auto* constant = node.as<Constant>()) {
      buffer.role = Role::constant;
      sources_.host_bytes[index] = constant->bytes;
    }
    return index;
  }

  runtime::Context& context_;
  sym::Hints hints_;
  Predecessors predecessors_;
  Plan plan_;
  ConstantSources sources_;
  NodeMap<size_t> buffers_;
};

}  // namespace

bool Plan::accepts(const sym::Bindings& sizes) const {
  return std::ranges::all_of(guards, [&](const Condition& guard) { return evaluate(guard, sizes); });
}

FusedGraph fuse_graph(std::vector<Value> outputs, sym::Hints hints, const ir::Capabilities& capabilities,
                      const Options& options) {
  if (options.fuse) outputs = rewrite(outputs, hints, capabilities);
  if (options.float16) {
    const HintScope scope(hints);
    outputs = narrow_to_float16(outputs);
  }
  outputs = split_weights(outputs, capabilities);
  make_distinct(outputs);
  auto fusion = std::make_shared<const Fusion>(fuse(outputs, capabilities, options.fuse));
  return {std::move(outputs), std::move(fusion), std::move(hints)};
}

Plan make_plan(runtime::Context& context, std::vector<Value> outputs, sym::Hints hints, const Options& options) {
  const FusedGraph graph = fuse_graph(std::move(outputs), std::move(hints), context.capabilities(), options);
  std::vector<const Node*> results;
  for (const Value& output : graph.outputs) results.push_back(&output.node());
  PlanBuilder builder(context, results, graph.hints,
                      choose_predecessors(*graph.fusion, graph.outputs, options.replaced));
  builder.add_steps(*graph.fusion, graph.fusion->schedule, options.kernels);
  Plan plan = builder.finish();
  if (debugging(Debug::plans)) log_line(to_string(plan));
  return plan;
}

StepPlan make_step_plan(runtime::Context& context, const FusedGraph& graph, int step, const Options& options) {
  const Fusion& fusion = *graph.fusion;
  PlanBuilder builder(context, fusion.steps[step].stored, graph.hints);
  std::vector<const Node*> arguments;
  // The steps that make its constants come along, so that weights are packed once, as in the whole plan.
  std::vector<int> needed{step};
  for (size_t next = 0; next < needed.size(); ++next) {
    for (const Node* node : fusion.steps[needed[next]].loaded) {
      const Placement& placement = fusion[*node];
      if (!placement.constant) {
        builder.assign(*node, Role::argument, arguments.size());
        arguments.push_back(node);
      } else if (placement.step >= 0 && std::ranges::count(needed, placement.step) == 0) {
        needed.push_back(placement.step);
      }
    }
  }
  std::vector<int> schedule = fusion.schedule;
  std::erase_if(schedule, [&](int other) { return std::ranges::count(needed, other) == 0; });
  builder.add_steps(fusion, schedule, options.kernels);
  return {std::make_shared<const Plan>(builder.finish()), std::move(arguments)};
}

std::optional<device::Command> make_command(const Plan::Launch& launch, std::span<const device::BufferView> views,
                                            const sym::Bindings& sizes) {
  if (launch.transfer) return std::nullopt;
  if (!launch.program) {
    const device::BufferView& view = views[launch.buffers[0]];
    return view.bytes > 0 ? std::optional<device::Command>(device::Fill{view}) : std::nullopt;
  }
  const device::Signature& signature = launch.program->signature();
  device::Launch call{launch.program, evaluate(signature.launch.workgroups, sizes)};
  if (call.workgroups <= 0) return std::nullopt;
  for (const size_t buffer : launch.buffers) call.buffers.push_back(views[buffer]);
  for (const auto& scalar : signature.scalars)
    call.scalars.push_back(Scalar::from_integer(scalar.dtype, sizes.at(scalar.name)));
  return call;
}

std::string to_string(const Plan& plan) {
  std::string text;
  for (size_t i = 0; i < plan.launches.size(); ++i) {
    const Plan::Launch& launch = plan.launches[i];
    const Plan::StepSummary& step = plan.steps[launch.step];
    if (i == 0 || plan.launches[i - 1].step != launch.step) {
      text += formatted("{} -> {}\n", step.operations, step.results);
      if (!step.origins.empty()) text += formatted("  from {}\n", join(step.origins));
      for (const runtime::Choice& choice : step.choices)
        text += formatted("  {}: {} {}{}\n", choice.family, choice.variant, runtime::describe(choice.config),
                          choice.source == runtime::ChoiceSource::heuristic ? "" : formatted(" ({})", choice.source));
    }
    if (!launch.program) continue;
    const device::Signature& signature = launch.program->signature();
    text += formatted("  launch {}: {} x {}\n", signature.name, signature.launch.workgroups,
                      signature.launch.workgroup_size);
  }
  if (!plan.guards.empty()) text += formatted("while {}\n", join(plan.guards, " and "));
  return text;
}

}  // namespace treadle::graph
