#include "graph/succession.h"

#include <algorithm>

#include "graph/node_map.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/leaves.h"
#include "graph/primitives/procedure.h"
#include "graph/primitives/reduce.h"

namespace treadle::graph {
namespace {

/// How a step reads one node that it loads.
class Reading {
 public:
  Reading(const Fusion& fusion, const Step& step, const Node& loaded) : fusion_(fusion), step_(step), loaded_(loaded) {
    dependants_.insert(&loaded);
    for (const Node* node : step.computed) {
      if (std::ranges::any_of(node->inputs, [&](const Value& input) { return dependants_.contains(&input.node()); }))
        dependants_.insert(node);
    }
  }

  /// Whether each element is loaded once, on the way to the element of `stored` that has its place in memory.
  bool leads_only_to(const Node& stored) const {
    if (!dependants_.contains(&stored) || stored.type.dtype != loaded_.type.dtype || bit_width(stored.type.dtype) < 8 ||
        sym::product(stored.shape()) != sym::product(loaded_.shape())) {
      return false;
    }
    const Placement& own = fusion_[stored];
    // A load through other views would not be known for the same one, and might follow another node's store.
    const bool takes_views = step_.stored.size() == 1;
    NodeMap<Coordinates> places;
    for (const Node* node : step_.stored) {
      if (!dependants_.contains(node)) continue;
      if (fusion_[*node].position != own.position || fusion_[*node].per_row != own.per_row) return false;
      places[node] = position_symbols(node->shape());
    }
    for (auto node = step_.computed.rbegin(); node != step_.computed.rend(); ++node) {
      if (!dependants_.contains(*node)) continue;
      Coordinates at = places.at(*node);
      if (const auto* view = (*node)->as<View>(); view != nullptr && takes_views && view->has_source(at).always()) {
        at = view->source(**node, at);
      } else if ((*node)->as<Elementwise>() == nullptr) {
        return false;
      }
      for (const Value& input : (*node)->inputs) {
        const Node* source = &input.node();
        if (!places.contains(source)) places[source] = at;
        if (places[source] != at && dependants_.contains(source)) return false;
      }
    }
    return index_of(loaded_, places.at(&loaded_)) == index_of(stored, places.at(&stored));
  }

 private:
  Expr index_of(const Node& node, const Coordinates& at) const {
    return sym::dot(at, sym::dense_strides(node.shape(), fusion_[node].order));
  }

  const Fusion& fusion_;
  const Step& step_;
  const Node& loaded_;
  NodeSet dependants_;
};

}  // namespace

Predecessors choose_predecessors(const Fusion& fusion, std::span<const Value> outputs,
                                 const std::map<size_t, size_t>& replaced) {
  NodeSet results;
  for (const Value& output : outputs) results.insert(&output.node());
  NodeMap<int> last_readers;
  for (const int step : fusion.schedule) {
    for (const Node* node : fusion.steps[step].loaded) last_readers[node] = step;
  }
  const auto may_follow = [&](const Step& step, const Node& stored, const Node& loaded) {
    if (results.contains(&stored)) {
      const auto argument = replaced.find(results.number_of(&stored));
      return argument != replaced.end() && loaded.as<Argument>() != nullptr &&
             loaded.as<Argument>()->position == argument->second;
    }
    return stored.stage > 0 && step.anchor->as<Pointwise>() != nullptr && fusion[loaded].step >= 0 &&
           !fusion[loaded].constant && !results.contains(&loaded);
  };

  Predecessors predecessors;
  for (const int index : fusion.schedule) {
    const Step& step = fusion.steps[index];
    const Node& anchor = *step.anchor;
    const bool stores_by_element = anchor.as<Pointwise>() != nullptr || anchor.as<Reduce>() != nullptr ||
                                   (anchor.as<Procedure>() != nullptr && anchor.results.empty());
    if (!stores_by_element) continue;
    for (const Node* stored : step.stored) {
      const auto found = std::ranges::find_if(step.loaded, [&](const Node* loaded) {
        return last_readers.at(loaded) == index && may_follow(step, *stored, *loaded) &&
               Reading(fusion, step, *loaded).leads_only_to(*stored);
      });
      if (found != step.loaded.end()) predecessors[stored] = *found;
    }
  }
  return predecessors;
}

}  // namespace treadle::graph
