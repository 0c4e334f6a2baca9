#include "hub/cache.h"

#include <algorithm>
#include <fstream>

#include "base/error.h"
#include "base/file.h"

namespace treadle::hub {
namespace {

namespace fs = std::filesystem;

fs::path with_folder(fs::path path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  require<FileError>(!error, "cannot make {}: {}; HF_HUB_CACHE chooses another folder", path.parent_path().string(),
                     error.message());
  return path;
}

}  // namespace

RepositoryCache::RepositoryCache(const std::string& root, const Repository& repository) {
  std::string name = formatted("{}--{}", plural(repository.type), repository.id);
  if (const size_t slash = name.find('/'); slash != std::string::npos) name.replace(slash, 1, "--");
  folder_ = fs::path(root) / name;
}

std::optional<std::string> RepositoryCache::commit_of(const std::string& revision) const {
  std::string commit = revision;
  if (!is_commit(commit)) std::ifstream(folder_ / "refs" / revision) >> commit;
  return is_commit(commit) ? std::optional(commit) : std::nullopt;
}

void RepositoryCache::remember(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) != commit) write_file(with_folder(folder_ / "refs" / revision), commit);
}

std::optional<std::string> RepositoryCache::find(const std::string& commit, const std::string& file) const {
  const fs::path path = snapshot(commit) / file;
  std::error_code error;
  return fs::is_regular_file(path, error) ? std::optional(path.string()) : std::nullopt;
}

std::vector<std::string> RepositoryCache::files(const std::string& commit) const {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(snapshot(commit), error)) {
    if (entry.is_regular_file(error)) names.push_back(entry.path().lexically_relative(snapshot(commit)));
  }
  std::ranges::sort(names);
  return names;
}

fs::path RepositoryCache::blob(const std::string& name) const { return with_folder(folder_ / "blobs" / name); }

fs::path RepositoryCache::lock(const std::string& name) const {
  return with_folder(folder_.parent_path() / ".locks" / folder_.filename() / (name + ".lock"));
}

std::string RepositoryCache::link(const std::string& commit, const std::string& file, const std::string& blob) const {
  const fs::path path = with_folder(snapshot(commit) / file);
  const fs::path target = (folder_ / "blobs" / blob).lexically_relative(path.parent_path());
  std::error_code error;
  if (fs::is_symlink(path, error) && fs::read_symlink(path, error) != target) fs::remove(path, error);
  fs::create_symlink(target, path, error);
  // Another process may have made it first, and some file systems have no links.
  if (error && error != std::errc::file_exists) write_file(path, map_file(folder_ / "blobs" / blob).view);
  return path;
}

}  // namespace treadle::hub
