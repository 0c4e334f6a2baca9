#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace treadle::formats {

/// Expands a raw DEFLATE stream to exactly `size` bytes, under 2 GiB.
std::string inflate(std::string_view stream, uint64_t size);

}  // namespace treadle::formats
