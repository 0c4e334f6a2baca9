#include "hub/settings.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/system.h"

namespace treadle::hub {
namespace {

std::optional<std::string> path_setting(const char* name) {
  std::optional<std::string> path = environment(name);
  if (path && (*path == "~" || path->starts_with("~/"))) path->replace(0, 1, environment("HOME").value_or("."));
  return path;
}

double seconds_setting(const char* name, double otherwise) {
  const std::optional<std::string> text = environment(name);
  if (!text) return otherwise;
  char* end = nullptr;
  const double seconds = std::strtod(text->c_str(), &end);
  require(*end == '\0' && seconds > 0, "{} must be a positive number of seconds, got '{}'", name, *text);
  return seconds;
}

std::string read_token(const std::string& home) {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  std::string token = environment("HF_TOKEN").value_or(environment("HUGGING_FACE_HUB_TOKEN").value_or(""));
  if (token.empty()) std::ifstream(path_setting("HF_TOKEN_PATH").value_or(home + "/token")) >> token;
  std::erase_if(token, [](unsigned char letter) { return letter <= ' '; });
  return token;
}

}  // namespace

bool is_switched_on(const char* name) {
  std::string value = environment(name).value_or("");
  std::ranges::transform(value, value.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

Settings Settings::from_environment() {
  const std::string caches = path_setting("XDG_CACHE_HOME").value_or(environment("HOME").value_or(".") + "/.cache");
  const std::string home = path_setting("HF_HOME").value_or(caches + "/huggingface");
  Settings settings{
      .endpoint = environment("HF_ENDPOINT").value_or("https://huggingface.co"),
      .cache = path_setting("HF_HUB_CACHE").value_or(path_setting("HUGGINGFACE_HUB_CACHE").value_or(home + "/hub")),
      .token = read_token(home),
      .offline = is_switched_on("HF_HUB_OFFLINE") || is_switched_on("TRANSFORMERS_OFFLINE")};
  settings.query_seconds = seconds_setting("HF_HUB_ETAG_TIMEOUT", settings.query_seconds);
  settings.download_seconds = seconds_setting("HF_HUB_DOWNLOAD_TIMEOUT", settings.download_seconds);
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  require(settings.endpoint.starts_with("https://") || settings.endpoint.starts_with("http://"),
          "HF_ENDPOINT must start with https:// or http://, got '{}'", settings.endpoint);
  return settings;
}

}  // namespace treadle::hub
