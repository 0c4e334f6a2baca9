#include "lazy/evaluate.h"

#include <algorithm>

#include "graph/observation.h"
#include "lazy/plans.h"
#include "lazy/trace.h"

namespace treadle::lazy {
namespace {

using Entry = Expression::Entry;

/// The positions of the nodes to store.
std::vector<size_t> choose_outputs(const Expression& expression, Keep keep) {
  struct Facts {
    bool follows_heavy = false;
    bool is_needed_later = false;
  };
  const std::vector<Entry>& entries = expression.entries();
  std::vector<Facts> facts(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    facts[i].follows_heavy = entries[i].node->is_heavy;
    for (const NodePointer& input : entries[i].node->inputs)
      facts[i].follows_heavy |= facts[input->position].follows_heavy;
  }
  std::vector<size_t> outputs;
  for (size_t i = entries.size(); i-- > 0;) {
    const Entry& entry = entries[i];
    const Node& node = *entry.node;
    const bool is_needed = entry.is_root || facts[i].is_needed_later || entry.is_held();
    if (node.is_stored() || !node.results.empty() || !is_needed) continue;
    const bool is_costly = facts[i].follows_heavy || node.was_computed;
    if (entry.is_root || (!node.is_view && (keep == Keep::all || (keep == Keep::costly && is_costly)))) {
      outputs.push_back(i);
    } else {
      for (const NodePointer& input : node.inputs) facts[input->position].is_needed_later = true;
    }
  }
  return outputs;
}

/// Unlike a model's executor, this keeps no memory between runs and records nothing: most expressions are one launch,
/// and their addresses keep changing.
void launch(runtime::Context& context, const PlannedRun& run, std::span<const runtime::Buffer* const> arguments,
            std::span<const runtime::Buffer> outputs, bool is_urgent) {
  using Role = graph::Plan::Role;
  const graph::SizedPlan& sized = *run.sized;
  std::vector<runtime::Buffer> buffers(sized.plan->buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    const graph::Plan::Buffer& buffer = sized.plan->buffers[i];
    if (buffer.role == Role::argument) buffers[i] = *arguments[buffer.position];
    if (buffer.role == Role::output) buffers[i] = outputs[buffer.position];
    if (buffer.role == Role::status) buffers[i] = context.status_word();
    if (buffer.contents) buffers[i] = *buffer.contents;
  }
  std::vector<runtime::Buffer> arenas;
  for (const int64_t bytes : sized.memory.arena_bytes) arenas.push_back(context.memory().allocate(bytes));
  for (size_t i = 0; i < sized.temporaries.size(); ++i) {
    const size_t buffer = sized.temporaries[i];
    const auto [arena, offset] = sized.memory.places[i];
    buffers[buffer] = {arenas[arena].view.slice(offset, sized.bytes[buffer]), arenas[arena].lease};
  }
  if (sized.reports_faults) context.watch_status();
  for (const graph::Stretch& stretch : graph::make_stretches(*sized.plan, run.bindings(), buffers)) {
    // All that is asked for during a recording is urgent. The rest was asked for earlier, and is no part of it.
    if (is_urgent) {
      context.submit(stretch.commands, buffers);
    } else {
      context.stream().submit(stretch.commands);
    }
    if (stretch.transfer) stretch.transfer(context);
  }
}

void report_run(const graph::RunObserver& observer, runtime::Context& context, const PlannedRun& run,
                const Expression& expression, std::span<const size_t> outputs) {
  graph::ObservedRun observed{Device(context.shared_from_this()), {}, run.sized, run.bindings()};
  for (const Entry& entry : expression.entries()) {
    if (entry.node->is_stored()) observed.arguments.emplace_back(entry.node->array);
  }
  observer(std::move(observed), [&] { return graph_for(context, expression, outputs); });
}

void run_expression(const Expression& expression, Keep keep, const runtime::Buffer* destination = nullptr) {
  const std::vector<Entry>& entries = expression.entries();
  const std::vector<size_t> outputs = choose_outputs(expression, keep);
  if (outputs.empty()) return;
  runtime::Context& context = *entries[outputs[0]].node->array.context;
  const PlannedRun run = plan_for(context, expression, outputs);
  if (const graph::RunObserver* observer = graph::run_observer())
    report_run(*observer, context, run, expression, outputs);

  std::vector<const runtime::Buffer*> arguments;
  bool is_urgent = false;
  for (const Entry& entry : entries) {
    if (entry.node->is_stored()) arguments.push_back(&entry.node->array.buffer);
    is_urgent |= entry.node->is_urgent;
  }
  std::vector<runtime::Buffer> results;
  for (const size_t output : outputs) {
    const bool is_given = destination != nullptr && results.empty();
    results.push_back(is_given ? *destination : context.memory().allocate(entries[output].node->bytes()));
  }
  launch(context, run, arguments, results, is_urgent);

  for (const Entry& entry : entries) entry.node->was_computed = true;
  for (size_t i = 0; i < outputs.size(); ++i) entries[outputs[i]].node->store(std::move(results[i]));
}

}  // namespace

void evaluate(std::span<const NodePointer> roots, Keep keep) {
  if (!std::ranges::all_of(roots, &Node::is_stored)) run_expression(Expression(roots), keep);
}

void evaluate_into(const NodePointer& root, const runtime::Buffer& destination) {
  run_expression(Expression({&root, 1}), Keep::none, &destination);
}

void settle(const NodePointer& node) {
  if (node->is_urgent) return evaluate(node, Keep::none);
  constexpr int64_t most_operations = 48;
  Node::Backlog& backlog = node->backlog;
  const auto is_much = [&](int64_t bytes) { return bytes > int64_t{64} << 20 && bytes / 4 > backlog.largest_bytes; };
  if (Trace::current() != nullptr || (backlog.operations <= 2 * most_operations && !is_much(backlog.bytes))) return;

  // The bounds count a node once for each path to it.
  const Expression expression({&node, 1});
  backlog.operations = backlog.bytes = 0;
  int64_t kept_alive = 0;
  for (const Entry& entry : expression.entries()) {
    const int64_t bytes = entry.node->is_stored() ? entry.node->backlog.bytes : 0;
    backlog.operations += entry.node->kind == Node::Kind::operation ? 1 : 0;
    backlog.bytes += bytes;
    kept_alive += entry.is_held() ? 0 : bytes;
  }
  // A result that dwarfs its inputs is most likely about to be reduced, and had better never be stored.
  const int64_t limit = is_much(node->bytes()) ? 4 * most_operations : most_operations;
  if (backlog.operations > limit || is_much(kept_alive)) run_expression(expression, Keep::all);
}

std::string describe_plan(std::span<const NodePointer> roots) {
  const Expression expression(roots);
  const std::vector<size_t> outputs = choose_outputs(expression, Keep::costly);
  return outputs.empty() ? "" : to_string(*plan_for(*roots[0]->array.context, expression, outputs).sized->plan);
}

}  // namespace treadle::lazy
