#include "package/files/new_folder.h"

#include <algorithm>
#include <random>

#include "base/error.h"
#include "base/file.h"

namespace treadle::package {

void write_new_folder(const std::string& path, const Files& files) try {
  namespace fs = std::filesystem;
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  if (!target.has_filename()) target = target.parent_path();
  if (fs::exists(target) && (!fs::is_directory(target) || !fs::is_empty(target))) {
    const bool is_same = std::ranges::all_of(files, [&](const auto& file) {
      return fs::is_regular_file(target / file.first) && map_file(target / file.first).view == file.second;
    });
    require<FileError>(is_same, "{} has other files in it; name a new or an empty folder", path);
    return;
  }
  // An empty folder may be someone's working directory, so it is filled and not replaced.
  const bool exists = fs::exists(target);
  const fs::path staging =
      (exists ? target : target.parent_path()) / formatted(".treadle-{:08x}.tmp", std::random_device()());
  try {
    for (const auto& [name, bytes] : files) {
      fs::create_directories((staging / name).parent_path());
      write_file(staging / name, bytes);
    }
    if (!exists) return fs::rename(staging, target);
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(staging), {}))
      fs::rename(entry, target / entry.filename());
    fs::remove(staging);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(staging, ignored);
    throw;
  }
} catch (const std::filesystem::filesystem_error& error) {
  fail<FileError>("cannot write {}: {}", path, error.code().message());
}

}  // namespace treadle::package
