#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace treadle {

/// Folds `value` into `seed`. The result is the same in every process.
constexpr uint64_t hash_combine(uint64_t seed, uint64_t value) {
  uint64_t mixed = (seed ^ seed >> 29) * 0x9E3779B97F4A7C15ULL + value + 0x632BE59BD9B4E019ULL;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9ULL;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBULL;
  return mixed ^ mixed >> 31;
}

/// A 128-bit fingerprint: wide enough to stand for its content, but no defence against forgery.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 1;

  Digest& add(uint64_t value) {
    low = hash_combine(low, value);
    high = hash_combine(high + value, low);
    return *this;
  }
  Digest& add(std::string_view bytes);
  Digest& add(const Digest& other) { return add(other.low).add(other.high); }

  auto operator<=>(const Digest&) const = default;
};

/// 32 hexadecimal digits.
std::string to_string(const Digest& digest);

}  // namespace treadle

template <>
struct std::hash<treadle::Digest> {
  size_t operator()(const treadle::Digest& digest) const noexcept { return digest.low; }
};
