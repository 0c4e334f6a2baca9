#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "symbolic/hints.h"
#include "symbolic/shape.h"
#include "treadle/function_ref.h"

namespace treadle::graph {

using sym::AxisOrder;
using sym::Condition;
using sym::Coordinates;
using sym::Expr;
using sym::Shape;

class Primitive;
struct Node;

struct TensorType {
  DType dtype = DType::f32;
  Shape shape;
};

/// Such as "f32[batch, 3]".
std::string to_string(const TensorType& type);

/// An immutable tensor that has not been computed yet.
class Value {
 public:
  Value() = default;
  explicit Value(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  explicit operator bool() const { return node_ != nullptr; }
  const Node& node() const { return *node_; }

  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  Expr size() const { return sym::product(shape()); }

 private:
  friend struct Node;
  std::shared_ptr<const Node> node_;
};

struct Node {
  std::shared_ptr<const Primitive> primitive;
  std::vector<Value> inputs;
  TensorType type;
  std::vector<TensorType> results;  ///< Of a node that has several. Only `Result` nodes read such a node.
  std::shared_ptr<const std::string> origin;
  bool reads_arguments = false;  ///< Whether the elements of the function's arguments reach it.
  int64_t stage = 0;             ///< See `Differentiation`.

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  const Node& input(size_t position) const { return inputs[position].node(); }
  const Shape& shape() const { return type.shape; }

  template <class Kind>
  const Kind* as() const {
    return dynamic_cast<const Kind*>(primitive.get());
  }
};

inline const TensorType& Value::type() const { return node_->type; }

/// A new node. A small one whose inputs are known is computed at once, which is how shape arithmetic stays symbolic.
Value make_node(std::shared_ptr<const Primitive> primitive, std::vector<Value> inputs, TensorType type);
/// A node of a `Scheduled` primitive that has several results.
std::vector<Value> make_results(std::shared_ptr<const Primitive> primitive, std::vector<Value> inputs,
                                std::vector<TensorType> types);

template <class Kind>
Value apply_primitive(Kind primitive, std::vector<Value> inputs, TensorType type) {
  return make_node(std::make_shared<const Kind>(std::move(primitive)), std::move(inputs), std::move(type));
}

/// Visits every value that `roots` need once, after its inputs.
void visit_inputs_first(std::span<const Value> roots, FunctionRef<void(const Value&)> visit);
/// Their nodes, in that order.
std::vector<const Node*> topological_order(std::span<const Value> roots);
/// The same, with earlier stages first. A node is in no earlier stage than its inputs.
std::vector<const Node*> staged_order(std::span<const Value> roots);

/// The symbols that stand for a position in a tensor of `shape`, in index maps.
inline Coordinates position_symbols(const Shape& shape) { return sym::coordinate_symbols(shape, "@"); }
/// What puts `at` in the place of those symbols.
sym::Substitution at_position(const Coordinates& at);

}  // namespace treadle::graph
