#include "lazy/node.h"

#include <algorithm>

#include "base/error.h"
#include "graph/primitives/leaves.h"
#include "ops/complex_arithmetic.h"

namespace treadle::lazy {

const graph::Value& Traced::value(size_t tensor) const {
  const ops::Parts& parts = tensors[tensor];
  if (!parts.imaginary) return parts.real;
  require(part != nullptr, "expected real numbers, got {}", ops::complex_type(parts.real.dtype()));
  return parts.*part;
}

std::vector<ops::Parts> Operation::trace(std::vector<ops::Parts> tensors,
                                         std::vector<sym::Expr> symbolic_extents) const {
  Traced traced{std::move(tensors), std::move(symbolic_extents)};
  if (!by_parts || std::ranges::none_of(traced.tensors, ops::has_imaginary)) return body(traced);
  traced.part = &ops::Parts::real;
  std::vector<ops::Parts> results = body(traced);
  traced.part = &ops::Parts::imaginary;
  auto result = results.begin();
  for (const ops::Parts& imaginary : body(traced)) (result++)->imaginary = imaginary.real;
  return results;
}

Node::~Node() {
  // Left to the members' destructors, the long chain of a compiled function would overflow the stack.
  std::vector<NodePointer> pending = std::move(inputs);
  while (!pending.empty()) {
    const NodePointer last = std::move(pending.back());
    pending.pop_back();
    if (last.use_count() == 1) pending.insert(pending.end(), last->inputs.begin(), last->inputs.end());
  }
}

void Node::store(runtime::Buffer buffer) {
  kind = Kind::stored;
  array.buffer = std::move(buffer);
  inputs.clear();
  operation = {};
  is_view = is_heavy = is_urgent = false;
  backlog = {0, array.buffer.view.bytes, array.buffer.view.bytes};
}

NodePointer stored_node(runtime::Array array) {
  auto node = std::make_shared<Node>(Node::Kind::stored, std::move(array));
  node->store(node->array.buffer);
  return node;
}

ops::Parts from_storage(size_t argument, DType dtype, sym::Shape shape) {
  if (is_complex(dtype)) shape.emplace_back(2);
  const graph::Value stored = apply_primitive(graph::Argument(argument), {}, {ops::real_type(dtype), std::move(shape)});
  return is_complex(dtype) ? ops::deinterleave(stored) : ops::Parts{stored};
}

graph::Value to_storage(const ops::Parts& value) { return value.imaginary ? ops::interleave(value) : value.real; }

}  // namespace treadle::lazy
