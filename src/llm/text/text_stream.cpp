#include "llm/text/text_stream.h"

#include <algorithm>
#include <utility>

#include "formats/utf8.h"

namespace treadle::llm {

std::string TextStream::add(std::string_view bytes) {
  unfinished_ += bytes;
  const size_t whole = unfinished_.size() - formats::unfinished_bytes(unfinished_);
  held_ += formats::valid_utf8(std::string_view(unfinished_).substr(0, whole));
  unfinished_.erase(0, whole);

  size_t end = std::string::npos;
  for (const std::string& stop : stops_) end = std::min(end, held_.find(stop));
  has_stopped_ = end != std::string::npos;
  if (has_stopped_) {
    unfinished_.clear();
    return std::exchange(held_, {}).substr(0, end);
  }
  const auto may_start_stop = [&](size_t at) {
    const std::string_view rest = std::string_view(held_).substr(at);
    return std::ranges::any_of(stops_, [&](const std::string& stop) { return stop.starts_with(rest); });
  };
  for (end = 0; end < held_.size() && !may_start_stop(end);) ++end;
  return std::exchange(held_, held_.substr(end)).substr(0, end);
}

std::string TextStream::finish() {
  return std::exchange(held_, {}) + formats::valid_utf8(std::exchange(unfinished_, {}));
}

}  // namespace treadle::llm
