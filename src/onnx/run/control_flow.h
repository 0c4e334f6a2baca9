#pragma once

#include "onnx/run/program_builder.h"
#include "treadle/function_ref.h"

namespace treadle::onnx {

/// Adds If, Loop, Scan or SequenceMap, and gives its outputs. Nothing for another operator.
std::optional<Slots> add_control_flow(ProgramBuilder& builder, const Node& node, const Slots& inputs,
                                      const Scope& scope);

/// The same for the operators that are made of several instructions: FlexAttention and LinearAttention.
std::optional<Slots> add_expansion(ProgramBuilder& builder, const Node& node, const Slots& inputs, const Scope& scope);

const Graph& subgraph(const Node& node, std::string_view name);
void require_arity(const Graph& body, size_t inputs, size_t fewest_outputs);
Slot add_integer(ProgramBuilder& builder, int64_t value);

struct LoopForm {
  Slot count = no_slot;
  bool has_condition = false;  ///< If so, it is the first of the state.
  Slots state;                 ///< Its first values.
  std::span<const ValueInfo> rows;
};

/// `body` takes the iteration and the state, and gives the next state and then the rows. The result is the last state
/// and then the stacked rows.
Slots add_iteration(ProgramBuilder& builder, const LoopForm& form, FunctionRef<Slots(Slot, const Slots&)> body);

}  // namespace treadle::onnx
