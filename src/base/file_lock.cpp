#include "base/file_lock.h"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

namespace treadle {
namespace {

bool is_still_at(int descriptor, const std::string& path) {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

}  // namespace

FileLock::FileLock(const std::string& path) {
  // The holder before us may have replaced the file that we waited for.
  while (true) {
    descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    const int code = descriptor_ >= 0 && flock(descriptor_, LOCK_EX) == 0 ? 0 : errno;
    if (code == 0 && is_still_at(descriptor_, path)) return;
    if (descriptor_ >= 0) close(descriptor_);
    require<FileError>(code == 0 || code == EINTR, "cannot write {}: {}", path, std::generic_category().message(code));
  }
}

FileLock::~FileLock() { close(descriptor_); }

}  // namespace treadle
