#include "graph/lowering.h"

#include <algorithm>

#include "base/error.h"
#include "graph/element_evaluator.h"
#include "graph/primitives/fft.h"
#include "graph/primitives/leaves.h"
#include "graph/primitives/norm_gradient.h"
#include "graph/primitives/reduce.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::graph {
namespace {

using kernel::Builder;
using kernels::Strided;

/// How the axes of a reduction's input make up rows and columns, each in the order that they have in memory.
class RowLayout {
 public:
  RowLayout(const Shape& shape, const AxisOrder& order, const std::vector<int>& reduced) : shape_(shape) {
    for (const int axis : order) {
      const bool is_reduced = std::ranges::count(reduced, axis) != 0;
      (is_reduced ? column_axes_ : row_axes_).push_back(axis);
      if (shape[axis] != 1) columns_adjacent_ = is_reduced;
    }
  }

  Expr rows() const { return sym::product(sym::permuted(shape_, row_axes_)); }
  Expr columns() const { return sym::product(sym::permuted(shape_, column_axes_)); }
  bool columns_adjacent() const { return columns_adjacent_; }

  Coordinates at(const Expr& row, const Expr& column) const {
    Coordinates position(shape_.size());
    for (const auto& [index, axes] : {std::tie(row, row_axes_), std::tie(column, column_axes_)}) {
      const Coordinates parts = sym::unflatten(index, sym::permuted(shape_, axes));
      for (size_t i = 0; i < axes.size(); ++i) position[axes[i]] = parts[i];
    }
    return position;
  }

 private:
  Shape shape_;
  AxisOrder row_axes_;
  AxisOrder column_axes_;
  bool columns_adjacent_ = true;
};

class StepLowerer {
 public:
  StepLowerer(const Fusion& fusion, int step, LoweredStep& result, const Predecessors& predecessors)
      : fusion_(fusion),
        step_(fusion.steps[step]),
        anchor_(*step_.anchor),
        recipe_(result.recipe),
        prebuilt_(result.prebuilt),
        memory_(fusion, step, result, predecessors) {}

  void run() {
    if (anchor_.as<Scheduled>() != nullptr) return lower_scheduled();
    if (anchor_.as<Reduce>() != nullptr) return lower_reductions();
    kernels::for_each_element(
        recipe_, anchor_.primitive->name(), anchor_.shape(), fusion_[anchor_].order, anchor_.type.dtype,
        [&](const Builder& k, const Coordinates& at) { ElementEvaluator(k, memory_).store(anchor_, at, true); });
  }

 private:
  /// The element of `member` that goes with the anchor's at `at`.
  Coordinates position_of(const Node& member, const Coordinates& at) const {
    const sym::Substitution anchor_position = at_position(at);
    Coordinates position;
    for (const Expr& coordinate : fusion_[member].position) position.push_back(substitute(coordinate, anchor_position));
    return position;
  }

  kernels::Input input_for(const Node& node) {
    const Placement& placement = fusion_[node];
    if (const auto strided = memory_.strided_view(node))
      return kernels::Input::from(*strided, node.shape(), placement.order, placement.constant);
    return {node.type.dtype,
            node.shape(),
            placement.order,
            std::nullopt,
            placement.constant,
            [this, &node](const Builder& k, const Coordinates& at, const Condition& guard) {
              return select(guard, ElementEvaluator(k, memory_).element(node, at, guard), 0);
            }};
  }

  kernels::Output output_with_epilogue() {
    const Node& last = *step_.stored.back();
    kernels::Output output{.dtype = anchor_.type.dtype,
                           .shape = anchor_.shape(),
                           .order = fusion_[anchor_].order,
                           .has_epilogue = &last != &anchor_};
    if (fusion_[last].position == fusion_[anchor_].position) output.order = fusion_[last].order;
    output.store = [this](const Builder& k, const Coordinates& at, const kernel::Value& value, const Condition& guard) {
      ElementEvaluator evaluator(k, memory_);
      evaluator.define(anchor_, value);
      for (const Node* node : step_.stored) evaluator.store(*node, position_of(*node, at), guard);
    };
    if (step_.stored.size() > 1 || memory_.overwrites()) return output;
    const Strided& layout = memory_.layout(last);
    output.strided =
        Strided::from_index(layout.memory, layout.index(fusion_[last].position), fusion_[anchor_].position);
    output.finish = [this, &last](const Builder& k, const Coordinates& at, const kernel::Value& value,
                                  const Condition& guard) {
      ElementEvaluator evaluator(k, memory_);
      evaluator.define(anchor_, value);
      return evaluator.element(last, position_of(last, at), guard);
    };
    return output;
  }

  kernels::Output output_of_pairs() {
    const auto store = [this](const Builder& k, Coordinates at, const kernel::Value& pair, const Condition& guard) {
      ElementEvaluator evaluator(k, memory_);
      evaluator.define_pair(anchor_, pair);
      at.emplace_back();
      for (const Node* node : step_.stored) {
        for (int part = 0; part < (fusion_[*node].per_row ? 1 : 2); ++part) {
          at.back() = part;
          evaluator.store(*node, position_of(*node, at), guard);
        }
      }
    };
    return {.dtype = anchor_.type.dtype, .shape = anchor_.shape(), .order = fusion_[anchor_].order, .store = store};
  }

  std::vector<kernels::Output> plain_outputs() {
    std::vector<kernels::Output> outputs;
    for (const TensorType& type : anchor_.results) {
      outputs.push_back(
          {type.dtype, type.shape, sym::row_major_order(type.shape.size()), false, [](const auto&...) {}});
    }
    for (const Node* node : step_.stored) {
      if (const auto* result = node->as<Result>())
        outputs[result->position] = kernels::Output::to(memory_.layout(*node), node->shape(), fusion_[*node].order);
    }
    const auto leading =
        std::ranges::find_if(step_.computed, [](const Node* node) { return is_leading_result(*node); });
    if (leading != step_.computed.end()) outputs[0] = output_of_leading(**leading);
    return outputs;
  }

  kernels::Output output_of_leading(const Node& result) {
    const auto store = [this, &result](const Builder& k, const Coordinates& at, const kernel::Value& value,
                                       const Condition& guard) {
      ElementEvaluator evaluator(k, memory_);
      evaluator.define(result, value);
      for (const Node* node : step_.stored) {
        if (node == &result || node->as<Result>() == nullptr) evaluator.store(*node, position_of(*node, at), guard);
      }
    };
    return {.dtype = result.type.dtype, .shape = result.shape(), .order = fusion_[result].order, .store = store};
  }

  void lower_scheduled() {
    std::vector<kernels::Input> inputs;
    for (const Value& input : anchor_.inputs) inputs.push_back(input_for(input.node()));
    const std::vector<kernels::Output> outputs =
        anchor_.results.empty() ? std::vector{yields_pairs(anchor_) ? output_of_pairs() : output_with_epilogue()}
                                : plain_outputs();
    if (const auto* primitive = anchor_.as<Prebuilt>()) {
      prebuilt_ = primitive->schedule_programs(recipe_, inputs, plain_outputs());
      return;
    }
    anchor_.as<Scheduled>()->schedule(recipe_, inputs, outputs);
  }

  void lower_reductions() {
    using Results = kernels::ReduceProblem::Results;
    const Node& whole = anchor_.input(0);
    const RowLayout layout(whole.shape(), fusion_[whole].order, anchor_.as<Reduce>()->axes);
    std::vector<const Node*> reductions;
    std::ranges::copy_if(step_.computed, std::back_inserter(reductions),
                         [](const Node* node) { return node->as<Reduce>() != nullptr; });
    const auto knowing = [&](const Builder& k, Results results) {
      ElementEvaluator evaluator(k, memory_);
      for (size_t i = 0; i < results.size(); ++i) evaluator.define(*reductions[i], results[i]);
      return evaluator;
    };
    const auto store = [&](bool per_row, ElementEvaluator evaluator, const Coordinates& at, const Condition& guard) {
      for (const Node* node : step_.stored) {
        if (fusion_[*node].per_row == per_row) evaluator.store(*node, position_of(*node, at), guard);
      }
    };

    kernels::ReduceProblem problem{layout.rows(), layout.columns(), layout.columns_adjacent(), narrowest_loaded(whole)};
    for (const Node* node : reductions) {
      problem.stages.push_back(
          {node->as<Reduce>()->reducer, compute_type(node->type.dtype),
           [&, node](const Builder& k, const Expr& row, const Expr& column, Results earlier, const Condition& guard) {
             return knowing(k, earlier).element(node->input(0), layout.at(row, column), guard);
           }});
    }
    for (const Node* node : step_.stored) {
      if (fusion_[*node].per_row) {
        problem.store_row = [&](const Builder& k, const Expr& row, Results results, const Condition& guard) {
          store(true, knowing(k, results), layout.at(row, 0), guard);
        };
      } else {
        problem.store_element = [&](const Builder& k, const Expr& row, const Expr& column, Results results,
                                    const Condition& guard) {
          store(false, knowing(k, results), layout.at(row, column), guard);
        };
      }
    }
    kernels::reduce(recipe_, problem);
  }

  /// The narrowest type among the loaded tensors that are as large as `whole`, but for padding.
  DType narrowest_loaded(const Node& whole) const {
    DType narrowest = whole.type.dtype;
    for (const Node* node : step_.loaded) {
      const bool as_large = (2 * sym::product(node->shape()) > sym::product(whole.shape())).always() ||
                            sym::product(node->shape()) == sym::product(whole.shape());
      if (as_large && bit_width(node->type.dtype) < bit_width(narrowest)) narrowest = node->type.dtype;
    }
    return narrowest;
  }

  const Fusion& fusion_;
  const Step& step_;
  const Node& anchor_;
  kernels::Recipe& recipe_;
  PrebuiltPasses& prebuilt_;
  StepMemory memory_;
};

}  // namespace

void lower_step(const Fusion& fusion, int step, LoweredStep& result, const Predecessors& predecessors) {
  const auto is_empty = [](const Node* node) { return sym::product(node->shape()) == 0; };
  if (!std::ranges::all_of(fusion.steps[step].stored, is_empty)) StepLowerer(fusion, step, result, predecessors).run();
}

}  // namespace treadle::graph
