#include "image.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "treadle/error.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_FAILURE_USERMSG
#define STBI_MAX_DIMENSIONS 16384
#include <stb_image.h>

namespace treadle::cli {
namespace {

/// Makes `count` rows, and writes them as columns, so that a second call does the other axis.
Image resample_and_transpose(const Image& from, int64_t count) {
  Image to{from.width, count, from.channels, std::vector<float>(from.width * count * from.channels)};
  const double scale = static_cast<double>(from.height) / static_cast<double>(count);
  const double radius = std::max(scale, 1.0);
  for (int64_t row = 0; row < count; ++row) {
    const double centre = (row + 0.5) * scale;
    const int64_t first = std::max<int64_t>(0, std::llround(centre - radius));
    const int64_t end = std::min<int64_t>(from.height, std::llround(centre + radius));
    const auto weight = [&](int64_t source) { return 1 - std::abs(source + 0.5 - centre) / radius; };
    double total = 0;
    for (int64_t source = first; source < end; ++source) total += weight(source);
    for (int64_t source = first; source < end; ++source) {
      const auto share = static_cast<float>(weight(source) / total);
      for (int64_t i = 0; i < from.width * from.channels; ++i) {
        to.values[(i / to.channels * count + row) * to.channels + i % to.channels] +=
            share * from.values[source * from.width * from.channels + i];
      }
    }
  }
  return to;
}

}  // namespace

Image read_image(const std::string& path, int channels) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(stbi_load(path.c_str(), &width, &height, nullptr, channels),
                                                         stbi_image_free);
  const char* reason = stbi_failure_reason();
  if (!pixels) throw FileError(path + ": cannot read the image: " + (reason != nullptr ? reason : "it is damaged"));
  return {height, width, channels, {pixels.get(), pixels.get() + int64_t{height} * width * channels}};
}

Image resize(const Image& image, int64_t height, int64_t width) {
  return resample_and_transpose(resample_and_transpose(image, height), width);
}

}  // namespace treadle::cli
