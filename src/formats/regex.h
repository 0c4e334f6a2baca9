#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace treadle::formats {

/// A regular expression over UTF-8, by PCRE2, which is loaded when it is first needed. Many threads may use one.
class Regex {
 public:
  enum class Use : uint8_t {
    whole,   ///< For `matches_whole`. Classes such as \w are ASCII.
    search,  ///< For `find_all`. Classes are Unicode's.
  };

  explicit Regex(std::string_view pattern, Use use = Use::whole);

  /// These throw if PCRE2 gives up on backtracking.
  bool matches_whole(std::string_view text) const;
  /// The matches that are not empty, in order. The text must be valid UTF-8.
  std::vector<std::string_view> find_all(std::string_view text) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace treadle::formats
