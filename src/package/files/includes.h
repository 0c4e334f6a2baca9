#pragma once

#include <set>
#include <string>
#include <vector>

#include "treadle/function_ref.h"

namespace treadle::package {

/// A template with the text of the files that it includes in place of their tags.
class FlatSource {
 public:
  using Reader = FunctionRef<std::string_view(const std::string& name)>;

  /// Throws `FileError` for a cycle, a path that leaves the package, or a result of no reasonable size.
  FlatSource(const std::string& name, Reader read);

  const std::string& text() const { return text_; }
  const std::set<std::string>& files() const { return files_; }
  /// Where a line of the text came from, such as "common.wgsl.jinja:7".
  std::string locate(int line) const;

 private:
  /// From this line of the text on, lines come from that line of a file on.
  struct Stretch {
    int first_line;
    std::string file;
    int line_in_file;
  };

  void expand(const std::string& name, Reader read, std::vector<std::string>& open_files);
  void append(std::string_view piece, const std::string& file, int& line_in_file);

  std::string text_;
  std::set<std::string> files_;
  std::vector<Stretch> stretches_;
  int line_ = 1;
  size_t bytes_read_ = 0;
};

}  // namespace treadle::package
