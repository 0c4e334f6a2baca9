#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "treadle/hub.h"

namespace treadle {

using Tokens = std::vector<int32_t>;

struct ChatMessage {
  std::string role;  ///< Such as "system", "user" or "assistant".
  std::string content;
};

struct ChatOptions {
  /// Ends with what starts the assistant's turn.
  bool add_generation_prompt = true;
  /// A JSON object of more variables for the template, such as {"enable_thinking": false}.
  std::string variables = "{}";
};

/// A Hugging Face model's tokenizer and chat template. Copies share it, and any thread may use it.
class TREADLE_API Tokenizer {
 public:
  /// `source` is a folder, or a repository on the Hub as `OWNER/NAME` or `hf://OWNER/NAME[@REVISION]`.
  static Tokenizer load(const std::string& source, const DownloadProgress& on_download = {});

  /// One more than the greatest token.
  int64_t size() const;

  /// Bytes that are not UTF-8 count as U+FFFD. `add_special_tokens` adds what the model expects around a text.
  Tokens encode(std::string_view text, bool add_special_tokens = true) const;
  /// Always valid UTF-8.
  std::string decode(std::span<const int32_t> tokens, bool skip_special_tokens = true) const;

  /// What a token adds to a text, which may be part of a character. Empty for one that does not exist.
  std::string_view bytes_of(int32_t token) const;
  bool is_special(int32_t token) const;

  bool has_chat_template() const;
  /// These throw `Unsupported` if there is none, and `InvalidArgument` for a chat that it refuses.
  std::string render_chat(const std::vector<ChatMessage>& messages, const ChatOptions& options = {}) const;
  Tokens encode_chat(const std::vector<ChatMessage>& messages, const ChatOptions& options = {}) const {
    return encode(render_chat(messages, options), false);
  }

  /// For Treadle's own use.
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace treadle
