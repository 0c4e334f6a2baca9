#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "json.h"
#include "language_arguments.h"
#include "text.h"
#include "treadle/server.h"

namespace treadle::cli {
namespace {

struct ServeArguments {
  LanguageArguments model;
  ServerOptions options{.model_name = ""};
};

std::atomic<bool> is_asked_to_stop = false;

/// A second signal ends the process at once.
void ask_to_stop(int /*signal*/) {
  is_asked_to_stop = true;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
}

Exit serve_until_stopped(ServeArguments given, const CommonOptions& common) {
  ServerOptions& options = given.options;
  if (options.model_name.empty()) options.model_name = given.model.source;
  if (const char* key = std::getenv("TREADLE_API_KEY"); key != nullptr && options.api_key.empty())
    options.api_key = key;
  const LanguageModel model = given.model.load(common);
  model.prepare();
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, ask_to_stop);
  const Server server(model, options);

  const std::string host = options.host.find(':') == std::string::npos ? options.host : "[" + options.host + "]";
  const std::string url = "http://" + host + ":" + std::to_string(server.port()) + "/v1";
  const std::string device = model.options().device.info().name;
  if (common.json) {
    Json::object({{"url", url}, {"model", options.model_name}, {"device", device}}).print();
  } else {
    std::printf("Serving %s on %s at %s\n", options.model_name.c_str(), device.c_str(), url.c_str());
  }
  std::fflush(stdout);
  while (!is_asked_to_stop) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::fputs("Finishing the requests under way\n", stderr);
  return Exit::success;
}

}  // namespace

Action serve(Arguments& arguments) {
  const auto given = std::make_shared<ServeArguments>();
  ServerOptions& options = given->options;
  arguments.text("--host", "ADDRESS", options.host, "By default 127.0.0.1, which only this machine can reach");
  const auto take_port = [given](const std::string& text) {
    given->options.port = static_cast<int>(std::min<int64_t>(parse_size(text), INT32_MAX));
  };
  arguments.each("--port", "N", take_port, "By default 8000; 0 takes any that is free");
  arguments.text("--name", "NAME", options.model_name, "What requests call the model; by default MODEL");
  arguments.text("--api-key", "KEY", options.api_key, "Require this key; by default TREADLE_API_KEY");
  arguments.count("--batch", given->model.batch, "The most answers that advance together; by default 64");
  arguments.each(
      "--queue", "N", [given](const std::string& text) { given->options.queue = parse_size(text); },
      "The most answers that wait; by default 64");
  given->model.declare(arguments);
  return [given](const CommonOptions& common) { return serve_until_stopped(*given, common); };
}

}  // namespace treadle::cli
