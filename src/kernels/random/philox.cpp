#include "kernels/random/philox.h"

namespace treadle::kernels {

std::array<Value, 4> philox(const Builder& k, std::array<Value, 4> counter, std::array<Value, 2> key) {
  constexpr uint32_t first = 0xD2511F53;
  constexpr uint32_t second = 0xCD9E8D57;
  for (Value& word : counter) word = k.value(DType::u32, word);
  for (int round = 0; round < 10; ++round) {
    counter = {multiply_high(counter[2], second) ^ counter[1] ^ key[0], counter[2] * second,
               multiply_high(counter[0], first) ^ counter[3] ^ key[1], counter[0] * first};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

}  // namespace treadle::kernels
