#include "formats/image/decode.h"

#include "base/error.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_ONLY_BMP
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_ONLY_PNM
#define STBI_FAILURE_USERMSG
#define STBI_MAX_DIMENSIONS 16384
#include <stb_image.h>

namespace treadle::formats {

Array decode_image(std::string_view file) {
  constexpr int channels = 3;
  const bool is_known = file.starts_with("BM") || file.starts_with("\xFF\xD8") || file.starts_with("\x89PNG") ||
                        file.starts_with("P5") || file.starts_with("P6");
  require<Unsupported>(is_known && file.size() <= INT32_MAX,
                       "an image must be a BMP, JPEG, PNG or binary PNM file under 2 GiB");
  int width = 0;
  int height = 0;
  const std::shared_ptr<stbi_uc> pixels(
      stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(file.data()), static_cast<int>(file.size()), &width,
                            &height, nullptr, channels),
      stbi_image_free);
  require(pixels != nullptr, "cannot read the image: {}",
          stbi_failure_reason() != nullptr ? stbi_failure_reason() : "it is damaged");
  const std::string_view bytes(reinterpret_cast<const char*>(pixels.get()), size_t{channels} * width * height);
  return {DType::u8, {height, width, channels}, {bytes, pixels}};
}

}  // namespace treadle::formats
