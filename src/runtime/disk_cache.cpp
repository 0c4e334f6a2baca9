#include "runtime/disk_cache.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/system.h"

namespace treadle::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".treadle-kernel";

struct Entry {
  fs::file_time_type written;
  int64_t bytes;
  fs::path path;
};

/// Starts each file, so that a truncated, altered or misnamed one is never handed to a driver.
std::string checksum(const Digest& key, std::string_view bytes) { return to_string(Digest(key).add(bytes)); }

std::vector<Entry> list_entries(const std::string& directory) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(directory, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    if (file->path().filename().string().find(extension) == std::string::npos) continue;
    std::error_code vanished;
    Entry entry{file->last_write_time(vanished), static_cast<int64_t>(file->file_size(vanished)), file->path()};
    if (!vanished) entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

std::string DiskCache::default_directory() {
  if (const auto chosen = environment("TREADLE_CACHE_DIR")) return *chosen;
  if (const auto caches = environment("XDG_CACHE_HOME")) return *caches + "/treadle";
  if (const auto home = environment("HOME")) return *home + "/.cache/treadle";
  return {};
}

std::string DiskCache::path_of(const Digest& key) const { return formatted("{}/{}{}", directory_, key, extension); }

std::optional<std::string> DiskCache::read(const Digest& key) const {
  std::error_code error;
  if (directory_.empty() || !fs::exists(path_of(key), error)) return std::nullopt;
  try {
    const SharedBytes file = map_file(path_of(key));
    const size_t header = std::min(checksum(key, "").size(), file.view.size());
    const std::string_view bytes = file.view.substr(header);
    return file.view.substr(0, header) == checksum(key, bytes) ? std::optional(std::string(bytes)) : std::nullopt;
  } catch (const FileError&) {
    return std::nullopt;
  }
}

void DiskCache::write(const Digest& key, std::string_view bytes) {
  if (directory_.empty()) return;
  std::error_code ignored;
  fs::create_directories(directory_, ignored);
  try {
    write_file(path_of(key), checksum(key, bytes).append(bytes));
  } catch (const FileError&) {
    return;
  }
  // Listing the folder is slow, so leave some room and look again only when it may be used up.
  const int64_t room = room_until_check_ -= std::ssize(bytes);
  if (room < 0) {
    room_until_check_ = limit_bytes_ / 4;
    shrink_to(limit_bytes_ - limit_bytes_ / 4);
  }
}

DiskCache::Contents DiskCache::contents() const {
  Contents total;
  for (const Entry& entry : list_entries(directory_)) total = {total.entries + 1, total.bytes + entry.bytes};
  return total;
}

void DiskCache::shrink_to(int64_t bytes) const {
  std::vector<Entry> entries = list_entries(directory_);
  std::ranges::sort(entries, std::greater(), &Entry::written);
  for (const Entry& entry : entries) {
    std::error_code ignored;
    bytes -= std::max<int64_t>(entry.bytes, 1);
    if (bytes < 0) fs::remove(entry.path, ignored);
  }
}

}  // namespace treadle::runtime
