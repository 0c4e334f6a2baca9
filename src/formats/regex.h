#pragma once

#include <memory>
#include <string_view>

namespace treadle::formats {

/// A regular expression over UTF-8, by PCRE2, which is loaded when it is first needed. Many threads may use one.
class Regex {
 public:
  explicit Regex(std::string_view pattern);

  /// Throws if PCRE2 gives up on backtracking.
  bool matches_whole(std::string_view text) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace treadle::formats
