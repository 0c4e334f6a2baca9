#include "graph/primitives/reduce.h"

#include <array>

#include "graph/known.h"

namespace treadle::graph {

using kernels::Reducer;

std::string_view Reduce::name() const {
  constexpr std::array names{"reduce_sum", "reduce_product", "reduce_min", "reduce_max"};
  return names.at(static_cast<size_t>(reducer));
}

std::optional<Expr> Reduce::known_element(const Node& node, const Coordinates&) const {
  // Only what shape arithmetic needs: the whole of a short list of sizes.
  const bool is_short = (node.inputs[0].size() <= 16).always();
  if (node.type.dtype != DType::i64 || sym::product(node.shape()) != 1 || !is_short) return std::nullopt;
  const auto elements = known_elements(node.inputs[0]);
  if (!elements || elements->empty()) return std::nullopt;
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
