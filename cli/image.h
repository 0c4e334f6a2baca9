#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace treadle::cli {

struct Image {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  std::vector<float> values;  ///< From 0 to 255, by row, column and channel.
};

/// Reads a PNG or JPEG file as grey (1 channel) or RGB (3). Throws `FileError`.
Image read_image(const std::string& path, int channels);

/// Bilinear, and averaging when it shrinks.
Image resize(const Image& image, int64_t height, int64_t width);

}  // namespace treadle::cli
