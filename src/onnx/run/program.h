#pragma once

#include <deque>
#include <unordered_map>

#include "onnx/file/document.h"
#include "onnx/registry.h"

namespace treadle::onnx {

/// The number of a variable.
using Slot = int;
constexpr Slot no_slot = -1;

struct Instruction {
  enum class Kind : uint8_t {
    apply,        ///< Traces `node`.
    move,         ///< All inputs to all outputs, at once.
    jump,         ///< To `target`.
    jump_unless,  ///< To `target`, if its input is false.
    repeat,       ///< A move, then back to `target`. An extra last input is the loop's count, or no slot.
    begin_rows,
    add_row,     ///< Its second input to its first.
    stack_rows,  ///< Along a new first axis. `declared` describes a row, in case there are none.
  };

  Kind kind = Kind::apply;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::shared_ptr<const std::string> label;
  size_t target = 0;
  const Node* node = nullptr;
  std::shared_ptr<const Operator> definition;
  int64_t opset = 0;
  const ValueType* declared = nullptr;
};

/// A model as one list of instructions. Functions are inlined and subgraphs become jumps, so that a trace can stop
/// anywhere, and all that the next one needs is a position and the variables that are live there.
struct Program {
  struct Variable {
    size_t live_from = 0;           ///< It is needed before each instruction from this one
    size_t live_to = 0;             ///< to this one.
    std::optional<Datum> constant;  ///< For an input, its default.
    const ValueInfo* declared = nullptr;
  };

  std::vector<Instruction> instructions;
  std::vector<Variable> variables;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  Slot entropy = no_slot;       ///< If a node needs it: one more input, a random key, which each such node moves on.
  std::deque<Node> made_nodes;  ///< Those that are not in the document as they are.
};

/// The result points into `document`. Throws `Unsupported` with all the operators that are unknown.
Program make_program(const Document& document);

}  // namespace treadle::onnx
