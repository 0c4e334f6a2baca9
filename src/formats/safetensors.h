#pragma once

#include <map>

#include "formats/array.h"

namespace treadle::formats {

struct Safetensors {
  std::vector<NamedArray> arrays;
  std::map<std::string, std::string> metadata;
};

/// The arrays stay in `file`. Throws `FileError`.
Safetensors read_safetensors(const SharedBytes& file);

/// As `write_file_durably`.
void write_safetensors(const std::string& path, const Safetensors& contents);

}  // namespace treadle::formats
