#include <atomic>
#include <thread>

#include <httplib.h>

#include "llm/server/http.h"

namespace treadle::llm::http {
namespace {

void fill(httplib::Response& to, Response from) {
  to.status = from.status;
  if (!from.write_body) return to.set_content(from.body, from.content_type);
  to.set_chunked_content_provider(from.content_type, [write_body = std::move(from.write_body)](
                                                         size_t /*offset*/, httplib::DataSink& sink) {
    const auto send = [&](std::string_view bytes) { return bytes.empty() || sink.write(bytes.data(), bytes.size()); };
    if (!write_body({send, sink.is_writable})) return false;
    sink.done();
    return true;
  });
}

class HttplibListener final : public Listener {
 public:
  explicit HttplibListener(const Settings& settings) {
    route(settings);
    server_.new_task_queue = [threads = settings.threads] { return new httplib::ThreadPool(threads); };
    // An idle connection would hold a thread.
    server_.set_keep_alive_max_count(1).set_tcp_nodelay(true).set_payload_max_length(settings.longest_body);
    socket_t listening = -1;
    // The library's own options would let two servers share a port.
    server_.set_socket_options([&](socket_t socket) {
      const int yes = 1;
      setsockopt(listening = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    port_ = settings.port == 0                                   ? server_.bind_to_any_port(settings.host)
            : server_.bind_to_port(settings.host, settings.port) ? settings.port
                                                                 : -1;
    if (port_ < 0) return;
    // Its backlog of 5 would make a crowd of clients wait for seconds.
    ::listen(listening, SOMAXCONN);
    thread_ = std::jthread([this] {
      server_.listen_after_bind();
      has_ended_ = true;
    });
    // Until then, `stop` would do nothing.
    while (!server_.is_running() && !has_ended_) std::this_thread::yield();
  }

  ~HttplibListener() override { server_.stop(); }

  int port() const override { return port_; }

 private:
  void route(const Settings& settings) {
    const auto respond = [respond = settings.respond](const httplib::Request& request, httplib::Response& response,
                                                      std::string_view body) {
      fill(response, respond({request.method, request.path, request.get_header_value("Authorization"), body}));
    };
    server_.Get(".{0,512}",
                [=](const httplib::Request& request, httplib::Response& response) { respond(request, response, ""); });
    // Reading it here bounds a chunked or compressed body too, and keeps the library from parsing it as a form.
    server_.Post(".{0,512}", [=](const httplib::Request& request, httplib::Response& response,
                                 const httplib::ContentReader& read) {
      std::string body;
      const auto append = [&](const char* bytes, size_t count) {
        return body.append(bytes, count).size() <= settings.longest_body;
      };
      if (!request.is_multipart_form_data() && read(append)) return respond(request, response, body);
      fill(response, settings.refuse(body.size() > settings.longest_body || response.status == 413 ? 413 : 400));
    });
    server_.set_error_handler(
        httplib::Server::Handler([refuse = settings.refuse](const httplib::Request&, httplib::Response& response) {
          if (response.body.empty()) fill(response, refuse(response.status));
        }));
  }

  httplib::Server server_;
  int port_ = -1;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;
};

}  // namespace
}  // namespace treadle::llm::http

treadle::llm::http::Listener* treadle_http_listen(const treadle::llm::http::Settings& settings) {
  auto listener = std::make_unique<treadle::llm::http::HttplibListener>(settings);
  return listener->port() < 0 ? nullptr : listener.release();
}
