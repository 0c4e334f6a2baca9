#include "support/temporary_folder.h"

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"

namespace treadle::testing {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder() : path_(fs::temp_directory_path() / "treadle tést XXXXXX") {
  require<FileError>(mkdtemp(path_.data()) != nullptr, "cannot make the folder {}", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::prepare(const std::string& name) const {
  const fs::path whole = fs::path(path_) / name;
  fs::create_directories(whole.parent_path());
  return whole;
}

std::string TemporaryFolder::write(const std::string& name, std::string_view bytes) const {
  std::string whole = prepare(name);
  write_file(whole, bytes);
  return whole;
}

std::string TemporaryFolder::link(const std::string& name, const std::string& target) const {
  std::string whole = prepare(name);
  fs::create_symlink(target, whole);
  return whole;
}

}  // namespace treadle::testing
