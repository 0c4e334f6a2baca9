#pragma once

#include "graph/executor.h"
#include "lazy/expression.h"

namespace treadle::lazy {

/// A plan for an expression, and what it runs on. Its arguments are the stored nodes, in the expression's order.
struct PlannedRun {
  std::shared_ptr<const graph::SizedPlan> sized;
  std::vector<Scalar> scalars;  ///< The distinct literals.

  /// The values of all the plan's symbols.
  sym::Bindings bindings() const;
};

/// Finds or compiles the plan that stores the nodes at `outputs`. Expressions share one if they differ only in their
/// literals, and in sizes that pass its guards. Which one serves an expression never depends on what ran before.
PlannedRun plan_for(runtime::Context& context, const Expression& expression, std::span<const size_t> outputs);

/// The graph that that plan is compiled from.
graph::FusedGraph graph_for(const runtime::Context& context, const Expression& expression,
                            std::span<const size_t> outputs);

}  // namespace treadle::lazy
