#pragma once

#include <array>
#include <functional>
#include <span>

#include "base/hash.h"
#include "base/scalar.h"
#include "ops/parts.h"
#include "runtime/array.h"

/// Tensors that are computed when they are read. A call only records a node. Evaluation looks up a plan by the pending
/// nodes' structure, and traces them into the graph only if there is none. A context's lock guards all of its nodes.
namespace treadle::lazy {

/// An integer of an operation that plans take as a symbol.
struct Extent {
  enum class Kind : uint8_t { size, offset };

  Kind kind;
  int64_t value;
};

/// What a trace gives an operation. A real tensor has no imaginary part.
struct Traced {
  std::vector<ops::Parts> tensors;
  std::vector<sym::Expr> extents;
  /// Which part stands for a complex tensor, if the operation treats the two alike.
  graph::Value ops::Parts::* part = nullptr;

  const graph::Value& value(size_t tensor) const;
};

/// A function of src/ops, with all its arguments but the tensors.
struct Operation {
  std::string_view name;
  bool by_parts = false;     ///< It runs once on the real parts of its complex inputs, and once on the imaginary ones.
  bool fixes_sizes = false;  ///< A plan that has it serves one set of sizes.
  Digest structure;          ///< Of the function and its attributes.
  std::vector<Extent> extents;
  std::function<std::vector<ops::Parts>(const Traced&)> body;

  std::vector<ops::Parts> trace(std::vector<ops::Parts> tensors, std::vector<sym::Expr> symbolic_extents) const;
};

struct Node;
using NodePointer = std::shared_ptr<Node>;

/// An immutable array. Evaluating a node makes it `stored`, and lets go of its inputs.
struct Node {
  enum class Kind : uint8_t {
    stored,
    literal,
    operation,
    result,       ///< One of the several results of its input.
    placeholder,  ///< An input of a function that is being traced.
  };
  /// Upper bounds on what the node keeps pending.
  struct Backlog {
    int64_t operations = 0;
    int64_t bytes = 0;  ///< Of the stored nodes that it reads.
    int64_t largest_bytes = 0;
  };

  Kind kind;
  runtime::Array array;  ///< It has memory only once it is stored.
  std::vector<NodePointer> inputs;
  Operation operation;
  std::array<Scalar, 2> literal;  ///< The real and imaginary parts.
  size_t result_position = 0;
  std::vector<std::weak_ptr<Node>> results;  ///< Of an operation that has several.

  bool is_view = false;       ///< It takes no arithmetic.
  bool is_heavy = false;      ///< It takes a reduction or a kernel of its own.
  bool is_urgent = false;     ///< It must be queued before the call that made it returns.
  bool was_computed = false;  ///< By an evaluation that did not store it.
  Backlog backlog;

  /// Where the latest `Expression` that has this node put it.
  uint64_t expression = 0;
  size_t position = 0;

  Node(Kind kind, runtime::Array array) : kind(kind), array(std::move(array)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  bool is_stored() const { return kind == Kind::stored; }
  int64_t bytes() const { return runtime::checked_bytes(array.dtype, array.shape); }
  void store(runtime::Buffer buffer);
};

NodePointer stored_node(runtime::Array array);

/// The graph has no complex types: in memory, such an array is a real one with a last axis of 2.
ops::Parts from_storage(size_t argument, DType dtype, sym::Shape shape);
graph::Value to_storage(const ops::Parts& value);

}  // namespace treadle::lazy
