#pragma once

#include <string>
#include <string_view>

namespace treadle::testing {

/// A new folder, removed with its contents at the end of the test. Its name has a space and an accent.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

  /// These make the folders on the way to `name`, and return its whole path.
  std::string write(const std::string& name, std::string_view bytes) const;
  std::string link(const std::string& name, const std::string& target) const;

 private:
  std::string prepare(const std::string& name) const;

  std::string path_;
};

}  // namespace treadle::testing
