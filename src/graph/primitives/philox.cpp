#include "graph/primitives/philox.h"

#include <array>

#include "treadle/kernel/builder.h"

namespace treadle::graph {

kernel::Value Philox::element(Evaluator& evaluator, const Node& node, const Coordinates& at, const Condition&) const {
  const auto u32 = [&](const kernel::Value& value) { return evaluator.builder().value(DType::u32, value); };
  const kernel::Value position = evaluator.builder().value(DType::i64, sym::flatten(at, node.shape()));
  std::array<kernel::Value, 4> words{cast(position, DType::u32), cast(position >> 32, DType::u32), u32(0), u32(0)};
  const kernel::Value first = u32(0xD2511F53);
  const kernel::Value second = u32(0xCD9E8D57);
  for (uint32_t round = 0; round < 10; ++round) {
    const kernel::Value low_key = evaluator.element(node.input(0), {0}, true) + u32(round * 0x9E3779B9);
    const kernel::Value high_key = evaluator.element(node.input(0), {1}, true) + u32(round * 0xBB67AE85);
    words = {multiply_high(second, words[2]) ^ words[1] ^ low_key, second * words[2],
             multiply_high(first, words[0]) ^ words[3] ^ high_key, first * words[0]};
  }
  return words[word];
}

}  // namespace treadle::graph
