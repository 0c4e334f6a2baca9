#include "base/format.h"
#include "base/sha256.h"

namespace treadle {

std::string to_hex(const Sha256& digest) {
  std::string digits;
  for (const uint8_t byte : digest) digits += formatted("{:02x}", byte);
  return digits;
}

std::string to_base64(const Sha256& digest) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t bit = 0; bit < 8 * digest.size(); bit += 6) {
    const size_t byte = bit / 8;
    const unsigned pair = digest[byte] << 8 | (byte + 1 < digest.size() ? digest[byte + 1] : 0);
    text += alphabet[pair >> (10 - bit % 8) & 63];
  }
  return text + '=';
}

}  // namespace treadle
