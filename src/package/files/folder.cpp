#include "package/files/folder.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/paths.h"
#include "jinja/strings.h"

namespace treadle::package {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_files = 4096;

}  // namespace

bool is_file_name(std::string_view name) {
  return name.size() <= 255 && std::ranges::all_of(jinja::split(name, "/"), [](std::string_view part) {
           return !part.empty() && part != "." && part != ".." &&
                  jinja::to_lower(part).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") ==
                      std::string::npos;
         });
}

void check_file_name(std::string_view name) {
  if (is_file_name(name)) return;
  require<FileError>(!name.starts_with('/') && std::ranges::count(jinja::split(name, "/"), "..") == 0,
                     "the path '{}' leaves the package", jinja::excerpt(name));
  fail<FileError>("'{}' cannot name a package's file: use letters, digits, '.', '_' and '-', with '/' after a folder",
                  jinja::excerpt(name));
}

Folder::Folder(const std::string& path) : path_(path) {
  std::error_code error;
  require<FileError>(fs::is_directory(path_, error), "{} is not a folder", path);
  const fs::path given = fs::canonical(path_, error);
  if (fs::is_directory(path_ / build_folder, error)) path_ /= build_folder;
  real_path_ = fs::canonical(path_, error);
  require<FileError>(lies_in(real_path_, given), "{} is a link that leaves the package", path_.string());
  require<FileError>(fs::exists(path_ / manifest_file, error) || fs::exists(path_ / metadata_file, error),
                     "{} is not a kernel package: neither it nor its {} has a {}", path, build_folder, manifest_file);
}

bool Folder::may_link_to(const fs::path& target) const {
  // In Hugging Face's cache, each file of snapshots/COMMIT/build/webgpu is a link into blobs.
  const fs::path snapshots = real_path_.parent_path().parent_path().parent_path();
  return lies_in(target, real_path_) ||
         (snapshots.filename() == "snapshots" && target.parent_path() == snapshots.parent_path() / "blobs");
}

std::optional<std::string> Folder::read(const std::string& name) const {
  check_file_name(name);
  std::error_code error;
  const fs::path target = fs::canonical(path_ / name, error);
  if (error == std::errc::no_such_file_or_directory) return std::nullopt;
  require<FileError>(!error, "cannot read {}: {}", path_of(name), error.message());
  require<FileError>(may_link_to(target), "{} is a link that leaves the package", path_of(name));
  const SharedBytes bytes = map_file(target.string());
  require<FileError>(std::ssize(bytes.view) <= most_file_bytes, "{} is over the limit of {} for a package's file",
                     path_of(name), format_bytes(most_file_bytes));
  return std::string(bytes.view);
}

std::vector<std::string> Folder::list() const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(real_path_, error), end; !error && entry != end; entry.increment(error)) {
    if (std::error_code ignored; fs::is_directory(entry->symlink_status(ignored))) continue;
    std::string name = entry->path().lexically_relative(real_path_).generic_string();
    if (name != metadata_file && name != "metadata.json.sigstore") names.push_back(std::move(name));
    require<FileError>(names.size() <= most_files, "{} has over {} files", path_.string(), most_files);
  }
  require<FileError>(!error, "cannot list {}: {}", path_.string(), error.message());
  std::ranges::sort(names);
  return names;
}

}  // namespace treadle::package
