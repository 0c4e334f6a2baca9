#include "base/hash.h"

#include <algorithm>
#include <cstring>

#include "base/format.h"

namespace treadle {

Digest& Digest::add(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min<size_t>(8, bytes.size() - at));
    add(word);
  }
  return add(bytes.size());
}

std::string to_string(const Digest& digest) { return formatted("{:016x}{:016x}", digest.high, digest.low); }

}  // namespace treadle
