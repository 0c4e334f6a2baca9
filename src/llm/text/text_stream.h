#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace treadle::llm {

/// Turns tokens' bytes into text that is safe to send: whole characters, and nothing that may be part of a stop string.
class TextStream {
 public:
  explicit TextStream(std::vector<std::string> stops) : stops_(std::move(stops)) {}

  /// What can be sent now.
  std::string add(std::string_view bytes);
  /// What was held back.
  std::string finish();

  /// Whether a stop string has come. It, and what followed it, was dropped.
  bool has_stopped() const { return has_stopped_; }

 private:
  std::vector<std::string> stops_;
  std::string unfinished_;  ///< The first bytes of a character.
  std::string held_;
  bool has_stopped_ = false;
};

}  // namespace treadle::llm
