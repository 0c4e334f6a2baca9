#include "package/export/schedule.h"

#include <algorithm>

#include "base/error.h"
#include "graph/lowering.h"
#include "graph/primitives/leaves.h"
#include "graph/tracing.h"
#include "package/export/expression.h"
#include "runtime/chooser.h"
#include "symbolic/terms.h"

namespace treadle::exporter {
namespace {

using sym::Condition;

void add_once(std::vector<std::string>& texts, std::string text) {
  if (std::ranges::count(texts, text) == 0) texts.push_back(std::move(text));
}

/// Whether it compares something with a number in the millions.
bool is_far_bound(const Condition& condition) {
  const sym::Atom* atom = lone_atom(condition.indicator());
  return atom != nullptr && atom->kind == sym::Kind::negative && offset_of(atom->operands[0]) < -(1 << 20);
}

class ScheduleTracer {
 public:
  ScheduleTracer(const Operator& op, const Regime& regime, const DeviceClass& device)
      : op_(op), regime_(regime), device_(device), symbols_(op.parameters, regime), hints_(symbols_.least_values()) {}

  Schedule run(DType dtype) {
    const graph::HintScope hint_scope(hints_);
    const runtime::ChooserScope chooser_scope([this](auto&&... question) { return take_pick(question...); });
    const std::vector<graph::Value> outputs = op_.compute({symbols_, dtype, op_.inputs});
    for (size_t i = 0; i < outputs.size(); ++i)
      storage_[&outputs[i].node()] = of_node(outputs[i].node(), op_.outputs[i].name, Storage::Role::output);
    const graph::Fusion fusion = fuse(outputs, device_.capabilities);
    const kernels::Options options;
    for (const int step : fusion.schedule) {
      graph::LoweredStep lowered{kernels::Recipe(device_.capabilities, options, hints_.values())};
      lower_step(fusion, step, lowered);
      add_step(lowered);
    }
    internal_check(choices_.size() == regime_.picks.size(), "a regime has a pick too many");
    schedule_.description = join(choices_, "; ");
    add_conditions();
    return std::move(schedule_);
  }

 private:
  runtime::Choice take_pick(std::string_view family, std::span<const runtime::Offer> offers,
                            FunctionRef<std::vector<runtime::Config>(size_t)> configurations, sym::Hints& hints) {
    const Pick& pick = regime_.picks.at(choices_.size());
    const auto offer = std::ranges::find(offers, pick.variant, &runtime::Offer::name);
    internal_check(offer != offers.end() && !offer->applies.never(), formatted("{} cannot be picked", pick.variant));
    hints.add_guard(offer->applies);
    // A preference that is a constant came from a bound or a usual size, and the regime knows better.
    if (!offer->preferred.never()) preferred_ = preferred_ && offer->preferred;

    runtime::Choice choice{.family = std::string(family), .variant = pick.variant, .config = pick.config};
    choice.position = offer - offers.begin();
    if (choice.config.empty()) {
      if (const auto space = configurations(choice.position); !space.empty()) choice.config = space.front();
    }
    choices_.push_back(formatted("{} {}", family, pick.variant));
    if (!choice.config.empty()) choices_.back() += " " + runtime::describe(choice.config);
    return choice;
  }

  static Storage of_node(const graph::Node& node, std::string name, Storage::Role role) {
    return {std::move(name), role, node.type.dtype, sym::product(node.shape())};
  }

  Storage add_intermediate(const kernels::Memory& memory) {
    const std::string name = formatted("scratch{}", schedule_.intermediates.size());
    const int run = 16 / byte_width(memory.dtype);
    schedule_.intermediates.push_back({name, memory.dtype, spell(round_up(max(memory.length, 1), run), symbols_)});
    return {name, Storage::Role::intermediate, memory.dtype, memory.length};
  }

  Storage storage_of(const graph::LoweredStep& step, const kernels::Memory& memory) {
    const auto node = step.nodes.find(memory.slot);
    if (node == step.nodes.end()) return add_intermediate(memory);
    if (const auto* argument = node->second->as<graph::Argument>()) {
      const Port& port = op_.inputs[argument->position];
      return of_node(*node->second, port.name, port.optional ? Storage::Role::optional_input : Storage::Role::input);
    }
    internal_check(!node->second->inputs.empty(), "a package has no constants");
    if (!storage_.contains(node->second)) storage_[node->second] = add_intermediate(memory);
    return storage_[node->second];
  }

  void add_step(graph::LoweredStep& step) {
    kernels::Recipe& recipe = step.recipe;
    internal_check(step.status_slot < 0, "a package has no status word");
    std::vector<Storage> slots;
    for (const kernels::Memory& memory : recipe.memories()) {
      slots.push_back(storage_of(step, memory));
      bounded_lengths_.push_back(memory.length <= most_elements);
    }
    Symbols symbols = symbols_;
    for (const auto& repeat : recipe.repeats()) symbols.define(repeat.counter, {"repeat.index", 1, true});
    const size_t first = schedule_.passes.size();
    for (const kernels::Recipe::Pass& pass : recipe.passes()) {
      Shader shader = make_shader(pass.kernel.value(), device_, symbols, slots);
      const std::string workgroups = spell(shader.workgroups, symbols_);
      schedule_.passes.push_back({std::move(shader), workgroups});
    }
    for (const auto& repeat : recipe.repeats()) {
      constexpr int most_repeats = 65535;
      internal_check(repeat.end == repeat.first + 1, "an exported repeat has one pass");
      schedule_.passes[first + repeat.first].repeats = spell(repeat.count, symbols_);
      hints_.add_guard(repeat.count <= most_repeats);
    }
    for (const Condition& guard : recipe.hints().guards()) hints_.add_guard(guard);
  }

  void add_conditions() {
    std::vector<std::string>& conditions = schedule_.conditions;
    if (!regime_.admits_empty) conditions.emplace_back("not is_empty");
    for (const auto& [parameter, kind, value] : regime_.facts) {
      if (kind == Fact::Kind::equals) conditions.push_back(formatted("{} == {}", parameter, value));
      if (kind == Fact::Kind::multiple_of) conditions.push_back(formatted("{} % {} == 0", parameter, value));
      if (kind == Fact::Kind::at_most) conditions.push_back(formatted("{} <= {}", parameter, value));
    }
    for (const Condition& guard : hints_.guards()) {
      // The manifest bounds every port and intermediate itself.
      if (std::ranges::count(bounded_lengths_, guard) != 0) continue;
      for (const Condition& part : conjuncts(guard))
        add_once(is_far_bound(part) ? schedule_.bounds : conditions, spell(part, symbols_));
    }
    for (const Schedule::Intermediate& intermediate : schedule_.intermediates)
      add_once(schedule_.bounds, intermediate.length + " <= largest_intermediate");
    for (const Condition& part : conjuncts(preferred_)) add_once(schedule_.yields_when, spell(!part, symbols_));
    if (!regime_.yields_when.empty()) schedule_.yields_when.push_back(regime_.yields_when);
  }

  const Operator& op_;
  const Regime& regime_;
  const DeviceClass& device_;
  Symbols symbols_;
  sym::Hints hints_;
  std::map<const graph::Node*, Storage> storage_;
  std::vector<std::string> choices_;
  std::vector<Condition> bounded_lengths_;
  Condition preferred_ = true;
  Schedule schedule_;
};

}  // namespace

graph::Value Call::input(std::string_view name, sym::Shape shape) const {
  const auto port = std::ranges::find(ports, name, &Port::name);
  internal_check(port != ports.end(), "no such port");
  return apply_primitive(graph::Argument(port - ports.begin()), {}, {port->dtype.value_or(dtype), std::move(shape)});
}

Schedule trace_schedule(const Operator& op, const Regime& regime, DType dtype, const DeviceClass& device) {
  return with_context(regime.name, [&] { return ScheduleTracer(op, regime, device).run(dtype); });
}

}  // namespace treadle::exporter
