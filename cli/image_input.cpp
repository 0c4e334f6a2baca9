#include "image_input.h"

#include <algorithm>
#include <cmath>

#include "image.h"
#include "text.h"
#include "treadle/array/types.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

constexpr int64_t largest_side = 16384;

std::array<float, 3> parse_channels(const std::string& text) {
  std::vector<float> values;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    const size_t first = std::min(text.find_first_not_of(' ', start), end);
    values.push_back(static_cast<float>(parse_real(text.substr(first, end - first))));
    start = end + 1;
  }
  if (values.size() == 1) values.resize(3, values[0]);
  if (values.size() != 3) throw InvalidArgument("expected one number or three, got '" + text + "'");
  return {values[0], values[1], values[2]};
}

bool holds_channels(const Dimension& dimension) { return dimension.size == 1 || dimension.size == 3; }

bool has_channels_first(const TensorInfo& input) {
  const bool is_batch = input.shape && input.shape->size() == 4;
  if (is_batch && holds_channels((*input.shape)[1])) return true;
  if (is_batch && holds_channels((*input.shape)[3])) return false;
  // Exporters often leave the channels open, and nearly always put them first.
  if (is_batch && !(*input.shape)[1].size) return true;
  throw InvalidArgument("'" + input.name + "' cannot take an image: it is not NCHW or NHWC with 1 or 3 channels");
}

}  // namespace

void ImageArguments::declare(Arguments& arguments) {
  const auto set_size = [this](const std::string& text) {
    const size_t cross = text.find('x');
    width_ = parse_size(text.substr(0, cross));
    height_ = cross == std::string::npos ? width_ : parse_size(text.substr(cross + 1));
    if (std::min(width_, height_) == 0) throw InvalidArgument("an image cannot be empty");
  };
  const auto set_mean = [this](const std::string& text) { mean_ = parse_channels(text); };
  const auto set_deviation = [this](const std::string& text) {
    deviation_ = parse_channels(text);
    if (std::ranges::count(deviation_, 0.0F) != 0) throw InvalidArgument("values cannot be divided by 0");
  };
  arguments.each("--resize", "WxH", set_size, "Of images; by default, the size that the model declares");
  arguments.each("--mean", "R,G,B", set_mean, "Taken from an image's values, which lie from 0 to 1");
  arguments.each("--std", "R,G,B", set_deviation, "What they are then divided by");
}

bool ImageArguments::is_image(const std::string& path) {
  const std::string ending = extension_of(path);
  return ending == "png" || ending == "jpg" || ending == "jpeg";
}

Tensor ImageArguments::read(const std::string& path, const TensorInfo& input) const {
  const bool channels_first = has_channels_first(input);
  const std::vector<Dimension>& declared = *input.shape;
  const int64_t channels = declared[channels_first ? 1 : 3].size.value_or(3);
  const Image original = read_image(path, static_cast<int>(channels));
  const int64_t height = height_ > 0 ? height_ : declared[channels_first ? 2 : 1].size.value_or(original.height);
  const int64_t width = width_ > 0 ? width_ : declared[channels_first ? 3 : 2].size.value_or(original.width);
  if (std::max(height, width) > largest_side) throw InvalidArgument("an image's sides are at most 16384 pixels");
  const Image image = resize(original, height, width);

  const bool is_bytes = input.dtype == DType::u8;
  if (!is_bytes && input.dtype != DType::f32 && input.dtype != DType::f16)
    throw Unsupported("'" + input.name + "' must be float32, float16 or uint8 for an image");
  std::vector<float> values(image.values.size());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t channel = i % channels;
    values[channels_first ? channel * height * width + i / channels : i] =
        is_bytes ? std::round(image.values[i]) : (image.values[i] / 255 - mean_[channel]) / deviation_[channel];
  }
  const Shape shape = channels_first ? Shape{1, channels, height, width} : Shape{1, height, width, channels};
  return astype(Tensor(values, shape).to(Device("cpu")), *input.dtype).to_host();
}

}  // namespace treadle::cli
