#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "treadle/export.h"

namespace treadle {

/// Sees a file's name, its bytes so far, and its size if that is known. It may throw to end the download.
using DownloadProgress = std::function<void(const std::string& file, int64_t received, std::optional<int64_t> size)>;

/// Draws a bar on standard error if that is a terminal, and otherwise writes a line a file. It stays silent when
/// HF_HUB_DISABLE_PROGRESS_BARS is set.
TREADLE_API DownloadProgress progress_bar();

}  // namespace treadle
