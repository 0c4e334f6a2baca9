#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace treadle::ptx {

struct Parameter {
  /// `untyped` may hold an integer or a float, and a `structure` is an array.
  enum class Kind : uint8_t { integer, real, untyped, pointer, structure };

  std::string name;
  Kind kind = Kind::untyped;
  int64_t bytes = 0;
};

struct Entry {
  std::string name;
  std::vector<Parameter> parameters;
};

/// The kernels that a user's PTX defines. Only their heads are read: the driver judges the rest.
std::vector<Entry> read_entries(std::string_view text);

}  // namespace treadle::ptx
