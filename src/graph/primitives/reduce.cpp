#include "graph/primitives/reduce.h"

#include <array>

#include "graph/known.h"
#include "graph/primitives/elementwise.h"

namespace treadle::graph {

using kernels::Reducer;

namespace {

/// Only where the order cannot matter.
std::optional<Expr> known_extreme(Reducer reducer, DType dtype, std::span<const Expr> elements) {
  if (reducer != Reducer::min && reducer != Reducer::max) return std::nullopt;
  const ir::Op op = reducer == Reducer::min ? ir::Op::min : ir::Op::max;
  std::optional<Expr> result = elements[0];
  for (size_t i = 1; result && i < elements.size(); ++i)
    result = apply_to_known(op, dtype, {dtype, dtype}, {*result, elements[i]});
  return result;
}

}  // namespace

std::string_view Reduce::name() const {
  constexpr std::array names{"reduce_sum", "reduce_product", "reduce_min", "reduce_max"};
  return names.at(static_cast<size_t>(reducer));
}

std::optional<Expr> Reduce::known_element(const Node& node, const Coordinates&) const {
  // Only what shape arithmetic needs: the whole of a short list of sizes.
  const bool is_short = (node.inputs[0].size() <= 16).always();
  if (sym::product(node.shape()) != 1 || !is_short) return std::nullopt;
  const auto elements = known_elements(node.inputs[0]);
  if (!elements || elements->empty()) return std::nullopt;
  if (is_float(node.type.dtype)) return known_extreme(reducer, node.type.dtype, *elements);
  if (node.type.dtype != DType::i64) return std::nullopt;
  Expr result = elements->front();
  for (const Expr& element : std::span(*elements).subspan(1)) {
    // Constants that could overflow are left to the device, where they wrap.
    if (result.constant() && element.constant() && !within(max(max(result, element), 0), INT32_MAX).always())
      return std::nullopt;
    if (range_of(result).min < -INT32_MAX || range_of(element).min < -INT32_MAX) return std::nullopt;
    switch (reducer) {
      case Reducer::sum: result += element; break;
      case Reducer::product: result *= element; break;
      case Reducer::min: result = min(result, element); break;
      case Reducer::max: result = max(result, element); break;
    }
  }
  return result;
}

}  // namespace treadle::graph
