#pragma once

#include "formats/array.h"

namespace treadle::formats {

/// A BMP, JPEG, PNG or binary PNM file, as uint8 [height, width, RGB]. Throws `Unsupported` for other formats.
Array decode_image(std::string_view file);

}  // namespace treadle::formats
