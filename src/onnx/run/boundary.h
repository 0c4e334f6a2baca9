#pragma once

#include <variant>

#include "graph/function.h"
#include "onnx/host_work.h"
#include "onnx/run/program.h"

namespace treadle::onnx {

/// The live variables where a segment starts, without their data. It is all that the segment's trace depends on.
struct Boundary {
  /// A tensor on the device, as the number of its parameter.
  struct Passed {
    size_t parameter;
    std::optional<Shape> unpacked;  ///< If the parameter is packed bytes.
  };
  /// A few integers that the host knows. A name is one of the boundary's `sizes`.
  struct Listed {
    graph::TensorType type;
    std::vector<graph::Dimension> elements;
  };
  /// A `Value` is a constant.
  using Item = std::variant<Passed, Listed, Value>;

  struct Variable {
    Slot slot;
    Datum::Kind kind;
    std::optional<DType> coded;
    std::vector<Item> items;
  };

  size_t position = 0;
  std::vector<Variable> variables;
  std::vector<graph::Parameter> parameters;
  std::vector<std::string> sizes;
};

/// Equal for boundaries that can share a segment, as long as their constants live.
Digest digest_of(const Boundary& boundary);

/// What `item` is in a trace with these arguments, where `sizes` has the symbol of each name.
Value value_of(const Boundary::Item& item, std::optional<DType> coded, std::span<const Value> arguments,
               const sym::Substitution& sizes);

/// Where a trace stopped, and how a run gets from the results of its plan to the next segment.
struct Ending {
  /// A tensor of the segment that has just run.
  struct Source {
    bool is_argument = false;  ///< Else it is an output.
    size_t position = 0;
    std::optional<graph::TensorType> stands_for;  ///< If it holds the bytes of a coded type.
  };
  /// Its results are the answers, on the device.
  struct Work {
    std::shared_ptr<const std::string> label;
    HostWork::Function function;
    std::vector<Source> operands;
  };

  Boundary next;
  Digest digest;                  ///< Of `next`.
  std::vector<Source> arguments;  ///< For the parameters of `next`.
  std::vector<Expr> sizes;        ///< For its sizes.
  std::vector<std::pair<Slot, Source>> rows;
  std::optional<Work> host_work;

  /// To read on the host, with its ordinal. The answer to `~i` takes the place of argument `i`.
  std::optional<std::pair<int, Source>> question;
  std::optional<Slot> rows_to_stack;  ///< They answer question 0, on the device.
  bool keeps_answers = false;         ///< The trace stopped at the instruction that it began with.
};

/// Sorts live values into those that the host carries over and those that a plan must compute.
class EndingBuilder {
 public:
  explicit EndingBuilder(size_t position) { ending_.next.position = position; }

  /// `before` is what a loop's variable was an iteration ago. Whatever changed becomes symbolic, so that the
  /// iterations share a segment.
  void carry(Slot slot, const Datum& datum, const Datum* before = nullptr);
  /// As `carry`, but into memory of its own, as a model's output.
  void deliver(Slot slot, const Datum& datum);
  Ending::Source source_of(const Value& value);

  Ending& ending() { return ending_; }
  const std::vector<Value>& outputs() const { return outputs_; }

 private:
  Boundary::Item item_for(const Value& value, const Value& before);
  Boundary::Passed pass(const Value& value, const Value& before, Ending::Source source);
  graph::Dimension dimension_for(const Expr& size, bool varies);
  Ending::Source new_output(const Value& value);

  Ending ending_;
  std::vector<Value> outputs_;
  std::unordered_map<const graph::Node*, size_t> output_positions_;
};

}  // namespace treadle::onnx
