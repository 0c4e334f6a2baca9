#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/file.h"

namespace treadle::onnx {

/// The side files of a model. Each is mapped once.
class ExternalData {
 public:
  /// Puts a file at a location relative to the model's folder, if it has to come from elsewhere.
  using Fetch = std::function<void(const std::string& location)>;

  explicit ExternalData(std::optional<std::string> model_path, Fetch fetch = {})
      : model_path_(std::move(model_path)), fetch_(std::move(fetch)) {}

  /// `location` must stay within the model's folder. A link may also lead to the folder that the model file itself
  /// links to, as in Hugging Face's cache.
  const SharedBytes& file(std::string_view location);

 private:
  std::optional<std::string> model_path_;
  Fetch fetch_;
  std::map<std::string, SharedBytes, std::less<>> files_;
};

struct Document;

/// Throws `FileError`.
Document read_document(const SharedBytes& file, ExternalData& external);

}  // namespace treadle::onnx
