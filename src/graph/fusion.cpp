// Going forwards, each node joins the latest scheduled node or reduction that it depends on, if it lines up with it
// element for element. Going backwards, what other steps read is stored, and the rest is computed where it is read.
// A step that is too large for one kernel is then cut, and it all starts again. Going forwards already cuts what is
// far too large, so that the number of rounds does not grow with the graph.
#include "graph/fusion.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/hash.h"
#include "graph/cuts.h"
#include "graph/node_map.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/fft.h"
#include "graph/primitives/indexing.h"
#include "graph/primitives/leaves.h"
#include "graph/primitives/norm_gradient.h"
#include "graph/primitives/parts.h"
#include "graph/primitives/quantized.h"
#include "graph/primitives/reduce.h"
#include "graph/primitives/views.h"
#include "graph/rewrites/split_weights.h"
#include "graph/side_work.h"

namespace treadle::graph {
namespace {

constexpr size_t far_too_many_nodes = 2 * most_nodes_in_a_step;
/// Work of at most this many operations is repeated rather than stored.
constexpr int cheap = 1;
/// Any other work is repeated for at most this many positions in one kernel. A chain of stencils would multiply them.
constexpr size_t most_routes = 3;

bool is_in_memory(const Node& node) {
  return node.as<Argument>() != nullptr || (node.as<Constant>() != nullptr && Constant::is_loaded(node));
}

/// Whether it is better to store its input, and leave the node itself to whoever reads it.
bool is_left_to_readers(const Node& node) {
  const auto* elementwise = node.as<Elementwise>();
  const bool widens = elementwise != nullptr && elementwise->op == ir::Op::cast &&
                      bit_width(node.type.dtype) > bit_width(node.input(0).type.dtype);
  return widens || node.as<View>() != nullptr || node.as<Unpack>() != nullptr;
}

/// Up to one more than `most_routes` distinct hashes.
class Routes {
 public:
  size_t size() const { return size_; }
  std::span<uint64_t> all() { return {hashes_.data(), size_}; }
  std::span<const uint64_t> all() const { return {hashes_.data(), size_}; }
  void add(uint64_t route) {
    if (size_ < hashes_.size() && std::ranges::count(all(), route) == 0) hashes_[size_++] = route;
  }

 private:
  std::array<uint64_t, most_routes + 1> hashes_{};
  size_t size_ = 0;
};

/// Who reads a node, through views and whatever else is computed in place.
struct Readers {
  static constexpr int none = -1;
  static constexpr int several = -2;

  int step = none;
  bool repeats = false;    ///< Some element is read many times.
  bool varying = false;    ///< A reader is not constant.
  bool scheduled = false;  ///< A scheduled node reads it directly, or as part of a constant that it will pack.
  /// A hash for each chain of index maps that leads to it.
  Routes routes;

  void add(const Readers& other) {
    step = step == none || step == other.step ? other.step : several;
    repeats |= other.repeats;
    varying |= other.varying;
    scheduled |= other.scheduled;
    for (const uint64_t route : other.routes.all()) routes.add(route);
  }
};

class Fuser {
 public:
  Fuser(std::span<const Node* const> nodes, const NodeSet& outputs, NodeSet& cuts, const ir::Capabilities& capabilities)
      : nodes_(nodes), outputs_(outputs), cuts_(cuts), capabilities_(capabilities) {}

  Fusion run() {
    for (const Node* node : nodes_) group(*node);
    for (size_t i = nodes_.size(); i-- > 0;) decide_storage(*nodes_[i]);
    for (int step = 0; step < std::ssize(result_.steps); ++step) gather_contents(step);
    order_steps();
    return std::move(result_);
  }

 private:
  struct Facts {
    int latest_anchor = -1;
    int cost = 0;        ///< Of computing an element in place.
    bool loads = false;  ///< Whether computing it reads memory.
    size_t rank_in_order = 0;
    size_t work = 1;       ///< At least the nodes that computing it in place takes.
    size_t followers = 0;  ///< Of an anchor: the nodes that have tried to join it.
    Readers readers;
  };

  Placement& place(const Node& node) { return result_.placements[&node]; }

  int new_step(const Node& anchor) {
    result_.steps.push_back({&anchor});
    return place(anchor).step = static_cast<int>(result_.steps.size()) - 1;
  }

  void group(const Node& node) {
    Placement& placement = place(node);
    Facts facts{.cost = is_left_to_readers(node) || node.inputs.empty() ? 0 : 1,
                .loads = is_in_memory(node),
                .rank_in_order = facts_.size()};
    placement.constant = !node.reads_arguments && node.as<Table>() == nullptr && sym::product(node.shape()).constant();
    std::vector<AxisOrder> orders;
    for (const Value& input : node.inputs) {
      const Placement& operand = place(input.node());
      const Facts& known = facts_[&input.node()];
      orders.push_back(operand.order);
      placement.constant &= operand.constant;
      facts.latest_anchor = std::max(facts.latest_anchor, known.latest_anchor);
      facts.loads |= known.loads;
      if (operand.step < 0) facts.cost = std::min(facts.cost + known.cost, 1000);
      if (is_computed_in_place(input.node())) facts.work += known.work;
    }
    placement.order = outputs_.contains(&node) ? sym::row_major_order(node.shape().size())
                                               : node.primitive->natural_order(node, orders, capabilities_);

    if (node.as<Result>() != nullptr) {
      placement.step = place(node.input(0)).step;
      if (is_leading_result(node)) placement.position = position_symbols(node.shape());
    } else if (!try_joining(node, facts.latest_anchor) &&
               (node.as<Scheduled>() != nullptr || node.as<Reduce>() != nullptr)) {
      facts.latest_anchor = new_step(node);
      placement.per_row = node.as<Reduce>() != nullptr;
      placement.position = placement.per_row ? row_position(node) : position_symbols(node.shape());
    }
    if (placement.step < 0 && facts.work > far_too_many_nodes) facts.work = count_work(node);
    // Storing a view, which may be a large broadcast, is the last resort.
    if (placement.step < 0 && facts.work > far_too_many_nodes * (is_left_to_readers(node) ? 2 : 1)) cuts_.insert(&node);
    facts_[&node] = facts;
  }

  bool is_computed_in_place(const Node& node) {
    return !node.inputs.empty() && place(node).step < 0 && !cuts_.contains(&node);
  }

  /// Unlike the sum over its inputs, this counts what they share once.
  size_t count_work(const Node& root) {
    NodeSet seen;
    seen.insert(&root);
    for (std::vector<const Node*> pending{&root}; !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      for (const Value& input : node->inputs) {
        if (is_computed_in_place(input.node()) && seen.insert(&input.node())) pending.push_back(&input.node());
      }
    }
    return seen.size();
  }

  static Coordinates row_position(const Node& reduction) {
    Coordinates position = position_symbols(reduction.input(0).shape());
    for (const int axis : reduction.as<Reduce>()->axes) position[axis] = 0;
    return position;
  }

  bool try_joining(const Node& node, int step) {
    if (step < 0) return false;
    const Node& anchor = *result_.steps[step].anchor;
    if (++facts_[&anchor].followers > far_too_many_nodes || cuts_.contains(&node)) return false;
    if (place(anchor).constant != place(node).constant) return false;

    // Every input that depends on the anchor must be in its step, and line up with the others.
    const Placement* member = nullptr;
    for (const Value& input : node.inputs) {
      if (facts_[&input.node()].latest_anchor != step) continue;
      const Placement& operand = place(input.node());
      if (operand.step != step ||
          (member != nullptr && (operand.position != member->position || operand.per_row != member->per_row)))
        return false;
      member = &operand;
    }
    if (!anchor.results.empty() && member->position.empty()) return false;
    const auto position = position_beside(node, anchor, *member);
    if (!position) return false;
    Placement& placement = place(node);
    placement.step = step;
    placement.position = *position;
    const bool narrows = node.as<Reduce>() != nullptr || node.as<Part>() != nullptr;
    const bool spreads = node.as<Broadcast>() != nullptr || node.as<Interleave>() != nullptr;
    placement.per_row = narrows || (member->per_row && !spreads);
    return true;
  }

  /// The element of `node` that goes with the one of its input `member`.
  static std::optional<Coordinates> position_beside(const Node& node, const Node& anchor, const Placement& member) {
    if (node.as<Elementwise>() != nullptr) return member.position;
    if (node.as<Part>() != nullptr || node.as<Interleave>() != nullptr)
      return yields_pairs(anchor) ? position_among_pairs(node, anchor, member) : std::nullopt;
    const auto* view = node.as<View>();
    if (view != nullptr && node.as<Broadcast>() == nullptr) return view->destination(node, member.position);
    const auto* first = anchor.as<Reduce>();
    if (first == nullptr) return std::nullopt;

    const Shape& whole_shape = anchor.input(0).shape();
    const Coordinates whole = position_symbols(whole_shape);
    if (view != nullptr) {
      const bool spreads_row =
          member.per_row && node.shape() == whole_shape && view->source(node, whole) == member.position;
      return spreads_row ? std::optional(whole) : std::nullopt;
    }
    const auto* next = node.as<Reduce>();
    const bool same_rows = next != nullptr && next->axes == first->axes && node.input(0).shape() == whole_shape &&
                           member.position == whole;
    return same_rows ? std::optional(row_position(node)) : std::nullopt;
  }

  /// The two parts of a complex number are a row, which a `Part` leaves and an `Interleave` enters again.
  static std::optional<Coordinates> position_among_pairs(const Node& node, const Node& anchor,
                                                         const Placement& member) {
    const Expr part = position_symbols(anchor.shape()).back();
    Coordinates position = member.position;
    if (node.as<Interleave>() != nullptr) {
      position.push_back(part);
      return member.per_row ? std::optional(position) : std::nullopt;
    }
    return position.back() == part ? std::optional(Coordinates(position.begin(), position.end() - 1)) : std::nullopt;
  }

  void decide_storage(const Node& node) {
    Placement& placement = place(node);
    Readers readers = facts_[&node].readers;
    placement.stored = needs_storing(node);
    if (is_in_memory(node)) return;

    if (placement.stored && placement.step < 0) new_step(node);
    if (placement.stored) result_.steps[placement.step].stored.push_back(&node);
    if (placement.stored || (placement.step >= 0 && !is_left_to_readers(node))) {
      readers = {.step = placement.step, .varying = !place(*result_.steps[placement.step].anchor).constant};
      readers.routes.add(0);
    }
    if (node.as<Reindex>() != nullptr || node.as<Transpose>() != nullptr || node.as<Gather>() != nullptr ||
        node.as<Concat>() != nullptr) {
      for (uint64_t& route : readers.routes.all()) route = hash_combine(route, facts_[&node].rank_in_order);
    }
    readers.repeats |= node.as<Broadcast>() != nullptr;
    readers.scheduled =
        node.as<Scheduled>() != nullptr || (readers.scheduled && !placement.stored && placement.constant);
    for (const Value& input : node.inputs) facts_[&input.node()].readers.add(readers);
  }

  bool needs_storing(const Node& node) {
    if (is_in_memory(node) || outputs_.contains(&node)) return true;
    if (node.as<Result>() != nullptr && !is_leading_result(node)) return true;
    const Placement& placement = place(node);
    const Facts& facts = facts_[&node];
    if (placement.step < 0 && is_oversized_weight(node, capabilities_)) return false;
    if (is_left_to_readers(node) && !cuts_.contains(&node)) {
      // Its producer can write it in the form that a scheduled reader wants, which saves that reader a copy.
      return facts.readers.scheduled && placement.step >= 0 && (node.as<View>() == nullptr || !is_strided(node));
    }
    if (placement.step >= 0) return facts.readers.step != placement.step;
    if (cuts_.contains(&node) || (facts.cost > cheap && facts.readers.routes.size() > most_routes)) return true;
    if (!facts.loads) return false;
    if (placement.constant && facts.readers.varying)
      return !facts.readers.scheduled || facts.readers.step == Readers::several;
    return facts.cost > cheap && (facts.readers.step == Readers::several || facts.readers.repeats);
  }

  bool is_strided(const Node& view) {
    const Coordinates symbols = position_symbols(view.shape());
    Coordinates at = symbols;
    const Node* node = &view;
    for (; node->as<View>() != nullptr; node = &node->input(0)) at = node->as<View>()->source(*node, at);
    return kernels::Strided::from_index({}, sym::dot(at, sym::dense_strides(node->shape(), place(*node).order)),
                                        symbols)
        .has_value();
  }

  void gather_contents(int index) {
    Step& step = result_.steps[index];
    std::ranges::reverse(step.stored);
    NodeSet seen;
    for (const Node* node : step.stored) seen.insert(node);
    step.computed = step.stored;
    for (size_t next = 0; next < step.computed.size(); ++next) {
      for (const Value& input : step.computed[next]->inputs) {
        if (seen.insert(&input.node()))
          (result_.is_loaded_in(index, input.node()) ? step.loaded : step.computed).push_back(&input.node());
      }
    }
    std::ranges::sort(step.computed, {}, [&](const Node* node) { return facts_[node].rank_in_order; });
  }

  /// Runs each step as late as the anchors' order allows, which keeps what it stores alive for the shortest time.
  void order_steps() {
    std::vector<bool> seen(result_.steps.size());
    std::vector<std::pair<int, size_t>> path;
    const auto visit = [&](int step) {
      if (step < 0 || seen[step]) return;
      seen[step] = true;
      path.emplace_back(step, 0);
    };
    for (int root = 0; root < std::ssize(result_.steps); ++root) {
      for (visit(root); !path.empty();) {
        const auto [step, next] = path.back();
        if (next < result_.steps[step].loaded.size()) {
          ++path.back().second;
          visit(place(*result_.steps[step].loaded[next]).step);
        } else {
          result_.schedule.push_back(step);
          path.pop_back();
        }
      }
    }
  }

  std::span<const Node* const> nodes_;
  const NodeSet& outputs_;
  NodeSet& cuts_;
  const ir::Capabilities& capabilities_;
  NodeMap<Facts> facts_;
  Fusion result_;
};

}  // namespace

Fusion fuse(std::span<const Value> outputs, const ir::Capabilities& capabilities, bool fuse) {
  const std::vector<const Node*> nodes = staged_order(outputs);
  NodeSet roots;
  for (const Value& output : outputs) roots.insert(&output.node());
  NodeSet cuts;
  for (const Node* node : nodes) {
    if (!fuse && !node->inputs.empty() && node->as<View>() == nullptr) cuts.insert(node);
  }
  while (true) {
    Fusion fusion = Fuser(nodes, roots, cuts, capabilities).run();
    if (cut_oversized_steps(fusion, capabilities, cuts)) continue;
    postpone_side_work(fusion);
    return fusion;
  }
}

}  // namespace treadle::graph
