#include "formats/inflate.h"

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/error.h"

// Only stb's decompressor is compiled, and it stays private to this file.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_ZLIB
#define STBI_SUPPORT_ZLIB
#define STBI_NO_STDIO
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image.h>

namespace treadle::formats {

std::string inflate(std::string_view stream, uint64_t size) {
  constexpr uint64_t best_ratio = 1032;
  // stb reads ahead, since it expects the checksum that follows a stream in a PNG file.
  constexpr size_t lookahead = 8;
  require<FileError>(size <= stream.size() * best_ratio, "{} compressed bytes cannot hold {}", stream.size(), size);
  require<Unsupported>(size <= INT_MAX && stream.size() <= INT_MAX - lookahead,
                       "compressed data is limited to 2 GiB, and this is {}; save it uncompressed",
                       format_bytes(static_cast<double>(size)));
  std::string padded(stream);
  padded.append(lookahead, '\0');
  std::string result(size, '\0');
  const int written = stbi_zlib_decode_noheader_buffer(result.data(), static_cast<int>(size), padded.data(),
                                                       static_cast<int>(padded.size()));
  require<FileError>(written == static_cast<int>(size), "the compressed data is damaged");
  return result;
}

size_t append_inflated(std::string_view bytes, std::string& content) {
  constexpr int first_guess = 1 << 16;
  // A stream that fills stb's largest buffer stops short of its end by up to one stored block.
  constexpr size_t most_bytes = INT_MAX - UINT16_MAX;
  // stb's public functions do not say where a stream ends.
  auto* const input = reinterpret_cast<stbi_uc*>(const_cast<char*>(bytes.data()));
  stbi__zbuf decoder{.zbuffer = input, .zbuffer_end = input + bytes.size()};
  auto* const room = static_cast<char*>(std::malloc(first_guess));
  if (room == nullptr) throw std::bad_alloc();
  const bool is_whole = stbi__do_zlib(&decoder, room, first_guess, /*exp=*/1, /*parse_header=*/0) != 0;
  const std::unique_ptr<char, decltype(&std::free)> output(decoder.zout_start, &std::free);
  const std::string_view written(output.get(), decoder.zout);
  require<Unsupported>(content.size() + written.size() < most_bytes,
                       "compressed data is limited to 2 GiB; save it uncompressed");
  require<FileError>(is_whole, "the compressed data is damaged");
  content += written;
  return decoder.zbuffer - input - decoder.num_bits / 8;
}

uint32_t crc32(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t value = byte;
      for (int bit = 0; bit < 8; ++bit) value = value >> 1 ^ ((value & 1) != 0 ? 0xEDB88320 : 0);
      remainders[byte] = value;
    }
    return remainders;
  }();
  uint32_t value = UINT32_MAX;
  for (const char byte : bytes) value = value >> 8 ^ table[(value ^ byte) & 0xFF];
  return ~value;
}

}  // namespace treadle::formats
