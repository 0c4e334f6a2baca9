#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace treadle {

/// A file that is written a piece at a time, and made if it is missing. Every failure throws `FileError`.
class OpenFile {
 public:
  explicit OpenFile(std::string path);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  int64_t size() const;
  void append(std::string_view bytes);
  void clear();
  /// Returns once the bytes would survive a power cut.
  void flush();

  /// False while another thread or process holds the file's lock. Closing the file, or dying, releases it.
  bool try_lock();

 private:
  std::string path_;
  int descriptor_;
};

}  // namespace treadle
