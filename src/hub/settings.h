#pragma once

#include <string>

namespace treadle::hub {

/// Whether an environment variable is 1, on, yes or true, in any case.
bool is_switched_on(const char* name);

/// Hugging Face's own settings, which docs/hub.md lists.
struct Settings {
  static Settings from_environment();

  std::string endpoint;  ///< With no slash at its end.
  std::string cache;
  std::string token;  ///< Empty if there is none.
  bool offline = false;
  /// How long a server may stay silent.
  double query_seconds = 10;
  double download_seconds = 10;
};

}  // namespace treadle::hub
