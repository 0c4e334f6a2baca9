#include "graph/primitives/launch_scalar.h"

namespace treadle::graph {

kernel::Value LaunchScalar::element(Evaluator& evaluator, const Node& node, const Coordinates&,
                                    const Condition&) const {
  const DType dtype = compute_type(node.type.dtype);
  const kernel::Value bits = evaluator.builder().scalar(symbol, bit_width(dtype) == 64 ? DType::u64 : DType::u32);
  return dtype == DType::boolean ? not_equal(bits, 0) : bitcast(bits, dtype);
}

Value launch_scalar(std::string symbol, DType dtype) {
  const auto node = std::make_shared<Node>();
  node->primitive = std::make_shared<const LaunchScalar>(std::move(symbol));
  node->type.dtype = dtype;
  node->reads_arguments = true;
  return Value(node);
}

int64_t launch_bits(const Scalar& value) { return static_cast<int64_t>(value.cast(compute_type(value.dtype)).bits); }

}  // namespace treadle::graph
