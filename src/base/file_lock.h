#pragma once

#include <string>

namespace treadle {

/// Holds other threads and processes off a file that is read and then replaced by `write_file`. It ends with the
/// process, however that ends. A missing file is made, empty.
class FileLock {
 public:
  /// Waits its turn. Throws `FileError`.
  explicit FileLock(const std::string& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int descriptor_ = -1;
};

}  // namespace treadle
