#include "base/file.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/open_file.h"
#include "treadle/function_ref.h"

namespace treadle {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void fail_with_errno(std::string_view verb, const std::string& path, int code) {
  fail<FileError>("cannot {} {}: {}", verb, path, std::generic_category().message(code));
}

/// The system would stop reading a path at a zero, and so open another file.
const char* system_path(const std::string& path) {
  require<FileError>(path.find('\0') == std::string::npos, "a path cannot contain a zero byte");
  return path.c_str();
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

void replace_file(const std::string& path, FunctionRef<bool(int descriptor)> fill) {
  static std::atomic<uint64_t> serial;
  const std::string temporary = formatted("{}.{}-{}.tmp", path, getpid(), serial++);
  const Descriptor file(open(system_path(temporary), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) fail_with_errno("write", path, errno);
  if (!fill(file.get()) || std::rename(temporary.c_str(), path.c_str()) != 0) {
    const int code = errno;
    unlink(temporary.c_str());
    fail_with_errno("write", path, code);
  }
}

}  // namespace

SharedBytes SharedBytes::adopt(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

SharedBytes map_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(open(system_path(path), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) fail_with_errno("read", path, errno);
  require<FileError>(S_ISREG(status.st_mode), "cannot read {}: it is not a regular file", path);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) fail_with_errno("map", path, errno);
  return {{static_cast<const char*>(start), size}, std::shared_ptr<void>(start, [size](void* p) { munmap(p, size); })};
}

void write_file(const std::string& path, std::string_view bytes) {
  replace_file(path, [&](int file) { return write_all(file, bytes); });
}

void write_file_durably(const std::string& path, std::span<const std::string_view> pieces) {
  replace_file(path, [&](int file) {
    return std::ranges::all_of(pieces, [&](std::string_view piece) { return write_all(file, piece); }) &&
           fsync(file) == 0;
  });
}

OpenFile::OpenFile(std::string path)
    : path_(std::move(path)), descriptor_(open(system_path(path_), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_with_errno("write", path_, errno);
}

OpenFile::~OpenFile() { close(descriptor_); }

int64_t OpenFile::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_with_errno("measure", path_, errno);
  return status.st_size;
}

void OpenFile::append(std::string_view bytes) {
  if (!write_all(descriptor_, bytes)) fail_with_errno("write", path_, errno);
}

void OpenFile::clear() {
  if (ftruncate(descriptor_, 0) != 0) fail_with_errno("write", path_, errno);
}

void OpenFile::flush() {
  if (fsync(descriptor_) != 0) fail_with_errno("write", path_, errno);
}

bool OpenFile::try_lock() {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK && errno != EINTR) fail_with_errno("lock", path_, errno);
  return false;
}

}  // namespace treadle
