#pragma once

#include <array>

#include "treadle/function_ref.h"
#include "treadle/tokenizer.h"

namespace treadle::llm {

/// Tokens that are found in a text as they are written, before the rest of it is cut into words.
class AddedTokens {
 public:
  struct Entry {
    std::string text;
    int32_t token;
    bool needs_whole_word;
    bool takes_space_before;
    bool takes_space_after;
  };

  void add(Entry entry);

  /// Goes through `text`, taking the longest match at the earliest place. What lies between matches is never empty.
  void split(std::string_view text, FunctionRef<void(std::string_view)> between,
             FunctionRef<void(int32_t)> match) const;

 private:
  std::array<std::vector<Entry>, 256> by_first_byte_;
};

}  // namespace treadle::llm
