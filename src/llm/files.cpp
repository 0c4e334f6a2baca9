#include "llm/files.h"

#include <algorithm>
#include <filesystem>

#include "formats/array.h"

namespace treadle::llm {
namespace {

bool looks_like_repository(const std::string& source) {
  return std::ranges::count(source, '/') == 1 && source.find_first_of("./~") != 0 && !source.ends_with('/');
}

}  // namespace

ModelFiles::ModelFiles(const std::string& source, const DownloadProgress& progress) : source_(source) {
  std::error_code ignored;
  if (std::filesystem::is_directory(source, ignored)) return;
  const bool is_address = hub::is_address(source);
  require<FileError>(is_address || (looks_like_repository(source) && !std::filesystem::exists(source, ignored)),
                     "'{}' is no folder; give a model's folder, or a repository on the Hub as OWNER/NAME", source);
  const hub::Address address = hub::parse_address(is_address ? source : "hf://" + source);
  require(address.file.empty(), "'{}' is a file; name its repository", source);
  snapshot_.emplace(address.repository, hub::Settings::from_environment(), progress);
}

std::optional<SharedBytes> ModelFiles::find(const std::string& file) {
  hub::check_relative_path("a model's file", file);
  std::error_code ignored;
  const std::optional<std::string> path = snapshot_ ? snapshot_->fetch_if_present(file) : label(file);
  if (!path || !std::filesystem::exists(*path, ignored)) return std::nullopt;
  const SharedBytes bytes = map_file(*path);
  with_context(label(file), [&] { formats::refuse_lfs_pointer(bytes.view); });
  return bytes;
}

SharedBytes ModelFiles::read(const std::string& file) {
  // The Hub can say more than that it is missing.
  if (snapshot_) snapshot_->fetch(file);
  const std::optional<SharedBytes> bytes = find(file);
  if (!bytes) fail<FileError>("{} is missing", label(file));
  return *bytes;
}

}  // namespace treadle::llm
