#include "device/webgpu/wgsl_words.h"

#include <algorithm>

namespace treadle::device::webgpu {
namespace {

bool is_word_letter(unsigned char letter) {
  return (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') || letter == '_' ||
         letter >= 0x80;
}

/// WGSL's block comments nest.
size_t block_comment_size(std::string_view text) {
  size_t size = 2;
  for (int depth = 1; depth > 0 && size < text.size();) {
    const int change = text.substr(size, 2) == "/*" ? 1 : text.substr(size, 2) == "*/" ? -1 : 0;
    depth += change;
    size += change != 0 ? 2 : 1;
  }
  return size;
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view source) {
  std::vector<std::string_view> words;
  while (!source.empty()) {
    size_t size = std::max<size_t>(std::ranges::find_if_not(source, is_word_letter) - source.begin(), 1);
    if (source.starts_with("//")) {
      size = std::min(source.find('\n'), source.size());
    } else if (source.starts_with("/*")) {
      size = block_comment_size(source);
    } else if (static_cast<unsigned char>(source[0]) > ' ') {
      words.push_back(source.substr(0, size));
    }
    source.remove_prefix(size);
  }
  return words;
}

}  // namespace treadle::device::webgpu
