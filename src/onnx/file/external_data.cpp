#include "onnx/file/external_data.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/paths.h"
#include "formats/array.h"

namespace treadle::onnx {
namespace {

namespace fs = std::filesystem;

fs::path real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path.empty() ? "." : path, error);
  require<FileError>(!error, "cannot read {}: {}", path.string(), error.message());
  return real;
}

fs::path resolve(const fs::path& model, std::string_view location, const ExternalData::Fetch& fetch) {
  require<FileError>(!location.empty() && location.find('\0') == std::string_view::npos,
                     "the external data has no valid location");
  const fs::path relative = fs::path(location).lexically_normal();
  require<FileError>(!relative.has_root_path() && *relative.begin() != "..",
                     "the external data '{}' lies outside the model's folder", location);
  if (fetch) fetch(relative.string());
  fs::path real = real_path(model.parent_path() / relative);
  require<FileError>(
      lies_in(real, real_path(model.parent_path())) || real.parent_path() == real_path(model).parent_path(),
      "the external data '{}' links to a file outside the model's folder", location);
  return real;
}

}  // namespace

const SharedBytes& ExternalData::file(std::string_view location) {
  if (const auto known = files_.find(location); known != files_.end()) return known->second;
  require<FileError>(
      model_path_.has_value(),
      "its data is in the file '{}', so the model must be loaded from a path, or in a browser with externalData",
      location);
  SharedBytes bytes = map_file(resolve(*model_path_, location, fetch_).string());
  with_context(location, [&] { formats::refuse_lfs_pointer(bytes.view); });
  return files_.emplace(location, std::move(bytes)).first->second;
}

}  // namespace treadle::onnx
