#include "ops/einsum.h"

#include "onnx/operators/common.h"

namespace treadle::onnx {

void add_einsum(Registry& registry) {
  registry.add("Einsum", [](Call& call) {
    std::vector<Parts> operands;
    for (const Value& input : call.inputs()) operands.push_back({input});
    return einsum(std::string(call.text("equation")), operands).real;
  });
}

}  // namespace treadle::onnx
