#include "graph/known.h"

#include <algorithm>

#include "graph/primitives/foreseen.h"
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

bool holds_its_elements(const Node& node) {
  return node.inputs.empty() || (!node.reads_arguments && node.as<Foreseen>() != nullptr);
}

bool are_constants(std::span<const Expr> elements) {
  return std::ranges::all_of(elements, [](const Expr& element) { return element.constant().has_value(); });
}

}  // namespace

Expr to_known(const Scalar& scalar) {
  return is_integer(scalar.dtype) ? scalar.to_integer() : static_cast<int64_t>(scalar.bits);
}

std::optional<Expr> known_element(const Node& node, const Coordinates& at) {
  return holds_its_elements(node) ? node.primitive->known_element(node, at) : std::nullopt;
}

std::optional<std::vector<Expr>> known_elements(const Value& value) {
  return holds_its_elements(value.node()) ? all_elements(value.node()) : std::nullopt;
}

Value from_known(TensorType type, std::vector<Expr> elements) {
  if (!are_constants(elements)) return apply_primitive(Table(std::move(elements)), {}, std::move(type));
  std::string bytes(byte_size(type.dtype, std::ssize(elements)), '\0');
  for (int64_t i = 0; i < std::ssize(elements); ++i)
    from_known(type.dtype, *elements[i].constant()).write(bytes.data(), i);
  return apply_primitive(Constant(SharedBytes::adopt(std::move(bytes))), {}, std::move(type));
}

Value fold_if_known(Value value) {
  if (holds_its_elements(value.node())) return value;
  const auto count = value.size().constant();
  auto elements = count && *count <= most_folded_elements ? all_elements(value.node()) : std::nullopt;
  if (!elements) return value;
  if (!is_float(value.dtype()) || are_constants(*elements)) return from_known(value.type(), std::move(*elements));
  if (value.node().reads_arguments) return value;
  return apply_primitive(Foreseen(std::move(*elements)), {value}, value.type());
}

}  // namespace treadle::graph
