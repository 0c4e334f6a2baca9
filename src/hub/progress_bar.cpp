#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>

#include "base/format.h"
#include "base/log.h"
#include "base/terminal.h"
#include "hub/settings.h"
#include "treadle/hub.h"

namespace treadle {
namespace {

class ProgressBar {
 public:
  explicit ProgressBar(int columns) : columns_(columns) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void show(const std::string& file, int64_t received, std::optional<int64_t> size) {
    const Clock::time_point now = Clock::now();
    if (file != file_) {
      erase();
      log_line(formatted("downloading {}{}", file, size ? formatted(" ({})", format_bytes(*size)) : ""));
      file_ = file;
      started_ = drawn_ = now;
      bytes_at_start_ = received;
    }
    if (received == size) return erase();
    if (columns_ == 0 || now - drawn_ < std::chrono::milliseconds(100)) return;
    drawn_ = now;
    const double seconds = std::chrono::duration<double>(now - started_).count();
    const double rate = static_cast<double>(std::max<int64_t>(received - bytes_at_start_, 0)) / seconds;
    std::string line = formatted("{} at {}/s", format_bytes(received), format_bytes(rate));
    if (size) line.insert(0, bar(static_cast<double>(received) / static_cast<double>(*size)));
    std::fprintf(stderr, "\r%s\x1b[K", line.substr(0, columns_ - 1).c_str());
    is_visible_ = true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::string bar(double fraction) {
    constexpr int width = 30;
    const std::string filled(static_cast<size_t>(std::min(fraction, 1.0) * width), '#');
    return formatted("[{:<{}}] {:3.0f}%  ", filled, width, 100 * fraction);
  }

  void erase() {
    if (is_visible_) std::fputs("\r\x1b[K", stderr);
    is_visible_ = false;
  }

  int columns_;
  std::string file_;
  Clock::time_point started_;
  Clock::time_point drawn_;
  int64_t bytes_at_start_ = 0;
  bool is_visible_ = false;
};

}  // namespace

DownloadProgress progress_bar() {
  if (hub::is_switched_on("HF_HUB_DISABLE_PROGRESS_BARS")) return {};
  return std::bind_front(&ProgressBar::show, std::make_shared<ProgressBar>(error_terminal_columns()));
}

}  // namespace treadle
