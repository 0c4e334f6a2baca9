#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace treadle::formats {

/// Reads little-endian fields in turn, and throws `FileError` rather than pass the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t count) {
    require<FileError>(count <= rest_.size(), "the file is cut short: expected {} more bytes, found {}", count,
                       rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  ByteReader& skip(uint64_t count) {
    take(count);
    return *this;
  }

  template <class Number>
  Number read() {
    Number value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace treadle::formats
