#include "graph/cuts.h"

#include <algorithm>
#include <utility>

#include "graph/node_map.h"
#include "graph/primitives/fft.h"
#include "graph/primitives/indexing.h"
#include "graph/primitives/leaves.h"
#include "graph/primitives/views.h"

namespace treadle::graph {
namespace {

bool fits_in_a_kernel(const Step& step, const ir::Capabilities& capabilities) {
  const bool reports =
      std::ranges::any_of(step.computed, [](const Node* node) { return node->as<Gather>() != nullptr; });
  // Families need room for scratch of their own.
  const size_t scratch = step.anchor->as<Fft>() != nullptr ? kernels::FftProblem::most_scratch_buffers : 2;
  const size_t spare = (step.anchor->as<Pointwise>() != nullptr ? 0 : scratch) + (reports ? 1 : 0);
  return step.computed.size() <= most_nodes_in_a_step &&
         step.loaded.size() + step.stored.size() + spare <= static_cast<size_t>(capabilities.max_buffers);
}

/// The one of `candidates` that takes closest to half of a pointwise step's nodes with it.
const Node* halving_cut(const Step& step, std::span<const Node* const> candidates) {
  // A node that has several readers counts for the first.
  NodeMap<int64_t> unclaimed;
  NodeMap<int64_t> sizes;
  for (const Node* node : step.computed) {
    int64_t size = 1;
    for (const Value& input : node->inputs) size += std::exchange(unclaimed[&input.node()], 0);
    sizes[node] = unclaimed[node] = size;
  }
  return std::ranges::min(candidates, {},
                          [&](const Node* node) { return std::abs(2 * sizes[node] - std::ssize(step.computed)); });
}

/// Cuts a pointwise step that is several times too large into even pieces, which saves rounds. False if it cut nothing.
bool cut_evenly(const Step& step, const ir::Capabilities& capabilities, NodeSet& cuts) {
  const int64_t pieces = std::max<int64_t>(std::ssize(step.computed) / int64_t{most_nodes_in_a_step},
                                           std::ssize(step.loaded) / capabilities.max_buffers) +
                         1;
  if (pieces <= 2 || step.anchor->as<Pointwise>() == nullptr) return false;
  const size_t before = cuts.size();
  NodeMap<int64_t> unclaimed;
  for (const Node* node : step.computed) {
    int64_t size = 1;
    for (const Value& input : node->inputs) size += std::exchange(unclaimed[&input.node()], 0);
    const bool is_cut = size * pieces >= std::ssize(step.computed) && node != step.anchor && !node->inputs.empty() &&
                        node->as<View>() == nullptr;
    if (is_cut) cuts.insert(node);
    unclaimed[node] = is_cut ? 0 : size;
  }
  return cuts.size() > before;
}

/// A node near the middle of `step` that can be made a step of its own; null if there is none.
const Node* choose_cut(const Step& step, const NodeSet& cuts) {
  std::vector<const Node*> work;
  std::vector<const Node*> views;
  for (const Node* node : step.computed) {
    if (node == step.anchor || node->inputs.empty() || node->as<Result>() != nullptr || cuts.contains(node)) continue;
    (node->as<View>() != nullptr ? views : work).push_back(node);
  }
  if (!work.empty()) return step.anchor->as<Pointwise>() != nullptr ? halving_cut(step, work) : work[work.size() / 2];
  const bool helps = views.size() > most_nodes_in_a_step / 2 ||
                     (!views.empty() && step.stored.size() > 1 && step.anchor->results.empty());
  return helps ? views[views.size() / 2] : nullptr;
}

}  // namespace

bool cut_oversized_steps(const Fusion& fusion, const ir::Capabilities& capabilities, NodeSet& cuts) {
  const size_t before = cuts.size();
  for (const Step& step : fusion.steps) {
    if (fits_in_a_kernel(step, capabilities) || cut_evenly(step, capabilities, cuts)) continue;
    if (const Node* cut = choose_cut(step, cuts)) cuts.insert(cut);
    // No one cut helps a step that has more results than a kernel has buffers.
    if (std::ssize(step.stored) > capabilities.max_buffers && step.anchor->results.empty()) {
      for (const Node* node : std::span(step.stored).subspan(capabilities.max_buffers / 4)) cuts.insert(node);
    }
  }
  return cuts.size() > before;
}

}  // namespace treadle::graph
