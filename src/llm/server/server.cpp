#include "treadle/server.h"

#include <condition_variable>
#include <ctime>
#include <mutex>

#include "base/sha256.h"
#include "base/system.h"
#include "formats/utf8.h"
#include "llm/server/metrics.h"
#include "llm/server/reply.h"

namespace treadle {

struct Server::State {
  using Response = llm::http::Response;

  State(LanguageModel model, ServerOptions options) : model(std::move(model)), options(std::move(options)) {}

  int64_t capacity() const { return model.options().batch + options.queue; }

  Response counted(Response response) {
    const std::lock_guard lock(mutex);
    ++responses[response.status];
    return response;
  }

  Response respond(const llm::http::Request& request) {
    try {
      return route(request);
    } catch (const InvalidArgument& error) {
      return llm::refusal(400, error.what());
    } catch (const Unsupported& error) {
      return llm::refusal(400, error.what());
    } catch (const std::exception& error) {
      return llm::refusal(500, error.what());
    }
  }

  Response route(const llm::http::Request& request) {
    const std::string_view path = request.path;
    const bool is_chat = path == "/v1/chat/completions";
    const bool generates = is_chat || path == "/v1/completions";
    // Comparing digests tells nothing of the key by its timing.
    if (path != "/health" && !options.api_key.empty() &&
        sha256(request.authorization) != sha256("Bearer " + options.api_key))
      return llm::refusal(401, "the API key is missing or wrong", "invalid_api_key");
    if (generates) return request.method == "POST" ? generate(request.body, is_chat) : llm::refusal(405, "use POST");
    if (request.method == "POST") return llm::refusal(404, "there is no such route for POST");

    const jinja::Object card{{"id", options.model_name},
                             {"object", "model"},
                             {"created", started},
                             {"owned_by", "treadle"},
                             {"max_model_len", model.options().context}};
    if (path == "/v1/models") return llm::json_response(jinja::Object{{"object", "list"}, {"data", jinja::List{card}}});
    if (path == "/v1/models/" + options.model_name) return llm::json_response(card);
    const std::lock_guard lock(mutex);
    if (path == "/health") return is_draining ? closing() : llm::json_response(jinja::Object{{"status", "ok"}});
    if (path == "/metrics")
      return {.content_type = "text/plain; version=0.0.4", .body = llm::metrics_page(model, responses)};
    return llm::refusal(404, "there is no such route or model");
  }

  static Response closing() { return llm::refusal(503, "the server is shutting down"); }

  Response generate(std::string_view text, bool is_chat) {
    jinja::Fields body;
    try {
      body = jinja::Fields::parse(text);
    } catch (const Error& error) {
      fail("the body must be a JSON object: {}", error.what());
    }
    if (body.get("model", options.model_name) != options.model_name)
      return llm::refusal(404, formatted("this server has only the model '{}'", options.model_name), "model_not_found");
    llm::Order order = llm::Order::from(body, is_chat, model.tokenizer());
    const int64_t count = order.choices();
    require(count <= capacity(), "a request may ask for at most {} answers, not {}", capacity(), count);
    {
      const std::lock_guard lock(mutex);
      if (is_draining) return closing();
      if (taken + count > capacity())
        return llm::refusal(429, "the queue is full; try again later", "rate_limit_exceeded");
      taken += count;
    }
    const std::shared_ptr<void> places(nullptr, [this, count](void*) {
      const std::lock_guard lock(mutex);
      taken -= count;
      freed.notify_all();
    });
    const char* const content_type = order.streams ? "text/event-stream" : "application/json";
    const auto reply = std::make_shared<llm::Reply>(model, options.model_name, std::move(order));
    return {.content_type = content_type,
            .write_body = [places, reply](const llm::http::Client& client) { return reply->write(client); }};
  }

  const LanguageModel model;
  const ServerOptions options;
  const std::time_t started = std::time(nullptr);
  std::mutex mutex;
  std::condition_variable freed;
  int64_t taken = 0;  ///< Answers that are running or waiting.
  bool is_draining = false;
  std::map<int, int64_t> responses;
  std::unique_ptr<llm::http::Listener> listener;
};

Server::Server(const LanguageModel& model, const ServerOptions& options)
    : state_(std::make_unique<State>(model, options)) {
  constexpr size_t longest_body = 8 << 20;
  // For refusals, and the routes that do not generate.
  constexpr size_t spare_threads = 32;
  require(options.port >= 0 && options.port <= 65535, "the port must be from 0 to 65535, got {}", options.port);
  require(options.queue >= 0 && options.queue <= 4096, "the queue must be from 0 to 4096, got {}", options.queue);
  require<Unsupported>(!model.options().tensor_parallel, "a model that several ranks share cannot be served");
  require(!options.host.empty(), "the host is empty; 0.0.0.0 is every address");
  require(formats::valid_utf8(options.model_name) == options.model_name, "the model's name must be UTF-8");
  decltype(&treadle_http_listen) listen = nullptr;
  with_context("serving needs libtreadle_http",
               [&] { SharedLibrary(beside_treadle("libtreadle_http.so")).bind(listen, "treadle_http_listen"); });

  State& state = *state_;
  const auto respond = [&state](const llm::http::Request& request) { return state.counted(state.respond(request)); };
  const auto refuse = [&state](int status) {
    return state.counted(llm::refusal(status, status == 413 ? "the body may have at most " + format_bytes(longest_body)
                                                            : "the request is malformed, or has no route"));
  };
  state.listener.reset(
      listen({options.host, options.port, state.capacity() + spare_threads, longest_body, respond, refuse}));
  require(state.listener != nullptr, "cannot listen on port {} of {}; it may be in use", options.port, options.host);
}

Server::~Server() {
  std::unique_lock lock(state_->mutex);
  state_->is_draining = true;
  state_->freed.wait(lock, [&] { return state_->taken == 0; });
}

int Server::port() const { return state_->listener->port(); }

}  // namespace treadle
