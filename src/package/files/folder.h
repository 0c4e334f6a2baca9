#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace treadle::package {

constexpr const char* build_folder = "build/webgpu";
constexpr const char* manifest_file = "manifest.json";
constexpr const char* metadata_file = "metadata.json";
constexpr int64_t most_file_bytes = 64 << 20;

/// Contents, by path within build/webgpu.
using Files = std::map<std::string, std::string, std::less<>>;

/// Whether the path is relative, stays inside, and has only letters, digits and `._-/`.
bool is_file_name(std::string_view name);
/// Throws `FileError` if not.
void check_file_name(std::string_view name);

/// The folder that holds a package's manifest. Nothing is read from outside of it. Failures throw `FileError`.
class Folder {
 public:
  /// Takes the package's folder too.
  explicit Folder(const std::string& path);

  std::string path_of(std::string_view name) const { return (path_ / name).string(); }
  /// Nothing if there is no such file.
  std::optional<std::string> read(const std::string& name) const;
  /// Sorted, and without the metadata and its signature.
  std::vector<std::string> list() const;

 private:
  bool may_link_to(const std::filesystem::path& target) const;

  std::filesystem::path path_;
  std::filesystem::path real_path_;
};

}  // namespace treadle::package
