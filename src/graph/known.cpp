#include "graph/known.h"

#include <algorithm>

#include "graph/primitives/leaves.h"

namespace treadle::graph {
namespace {

constexpr int64_t most_folded_elements = 64;

std::optional<std::vector<Expr>> all_elements(const Node& node) {
  const auto count = sym::product(node.shape()).constant();
  if (!count || bit_width(node.type.dtype) > 64 || node.type.dtype == DType::string) return std::nullopt;
  std::vector<Expr> elements;
  for (int64_t i = 0; i < *count; ++i) {
    auto element = node.primitive->known_element(node, sym::unflatten(i, node.shape()));
    if (!element) return std::nullopt;
    elements.push_back(std::move(*element));
  }
  return elements;
}

}  // namespace

Expr to_known(const Scalar& scalar) {
  return is_integer(scalar.dtype) ? scalar.to_integer() : static_cast<int64_t>(scalar.bits);
}

std::optional<Expr> known_element(const Node& node, const Coordinates& at) {
  return node.inputs.empty() ? node.primitive->known_element(node, at) : std::nullopt;
}

std::optional<std::vector<Expr>> known_elements(const Value& value) {
  return value.node().inputs.empty() ? all_elements(value.node()) : std::nullopt;
}

Value from_known(TensorType type, std::vector<Expr> elements) {
  if (!std::ranges::all_of(elements, [](const Expr& element) { return element.constant().has_value(); })) {
    return apply_primitive(Table(std::move(elements)), {}, std::move(type));
  }
  std::string bytes(byte_size(type.dtype, std::ssize(elements)), '\0');
  for (int64_t i = 0; i < std::ssize(elements); ++i)
    from_known(type.dtype, *elements[i].constant()).write(bytes.data(), i);
  return apply_primitive(Constant(SharedBytes::adopt(std::move(bytes))), {}, std::move(type));
}

Value fold_if_known(const Node& node) {
  if (node.inputs.empty()) return {};
  const auto count = sym::product(node.shape()).constant();
  if (!count || *count > most_folded_elements) return {};
  auto elements = all_elements(node);
  return elements ? from_known(node.type, std::move(*elements)) : Value();
}

}  // namespace treadle::graph
