#pragma once

#include <array>

#include "command.h"
#include "treadle/model.h"

namespace treadle::cli {

/// Turns PNG and JPEG files into inputs.
class ImageArguments {
 public:
  void declare(Arguments& arguments);

  static bool is_image(const std::string& path);
  /// A batch of one, with the channels, layout, size and type that `input` declares.
  Tensor read(const std::string& path, const TensorInfo& input) const;

 private:
  int64_t width_ = 0;
  int64_t height_ = 0;
  std::array<float, 3> mean_{0, 0, 0};
  std::array<float, 3> deviation_{1, 1, 1};
};

}  // namespace treadle::cli
