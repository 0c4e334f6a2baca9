#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.h"

namespace treadle::onnx {

/// The side files of a model. Each is mapped once.
class ExternalData {
 public:
  explicit ExternalData(std::optional<std::string> model_path) : model_path_(std::move(model_path)) {}

  /// `location` must stay within the model's folder. A link may also lead to the folder that the model file itself
  /// links to, as in Hugging Face's cache.
  const SharedBytes& file(std::string_view location);

 private:
  std::optional<std::string> model_path_;
  std::map<std::string, SharedBytes, std::less<>> files_;
};

}  // namespace treadle::onnx
