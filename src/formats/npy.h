#pragma once

#include "formats/array.h"

namespace treadle::formats {

bool is_npy(std::string_view bytes);

/// Reads versions 1 to 3, in either element order and byte order. Row-major little-endian data is not copied.
Array read_npy(const SharedBytes& file);

/// Throws `Unsupported` for a type that NumPy lacks.
std::string write_npy(const Array& array);

/// Reads the archives of `numpy.savez` and `numpy.savez_compressed`.
std::vector<NamedArray> read_npz(const SharedBytes& file);

}  // namespace treadle::formats
