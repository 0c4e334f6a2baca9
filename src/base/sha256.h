#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace treadle {

using Sha256 = std::array<uint8_t, 32>;

Sha256 sha256(std::string_view bytes);

/// 64 lower-case digits.
std::string to_hex(const Sha256& digest);
/// Standard and padded.
std::string to_base64(const Sha256& digest);

}  // namespace treadle
