#pragma once

#include "formats/array.h"

namespace treadle::formats {

/// The arrays stay in `file`. Throws `FileError`.
std::vector<NamedArray> read_safetensors(const SharedBytes& file);

}  // namespace treadle::formats
