#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "treadle/export.h"

// The HTTP server, which is a module that loads on demand, since the library behind it may need others.
namespace treadle::llm::http {

struct Request {
  std::string_view method;
  std::string_view path;
  std::string_view authorization;
  std::string_view body;
};

struct Client {
  /// Returns false once the client has gone.
  std::function<bool(std::string_view)> send;
  std::function<bool()> is_there;
};

struct Response {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  /// If it is set, it sends the body. It returns false to break the connection. It lives until the response has gone.
  std::function<bool(const Client&)> write_body;
};

struct Settings {
  std::string host;
  int port = 0;
  size_t threads = 1;
  size_t longest_body = 0;
  /// Neither throws.
  std::function<Response(const Request&)> respond;
  std::function<Response(int status)> refuse;  ///< For what never became a request.
};

/// Serves until it is destroyed, which breaks off any body that is still being written.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual int port() const = 0;
};

}  // namespace treadle::llm::http

/// Null if it cannot listen there.
extern "C" TREADLE_API treadle::llm::http::Listener* treadle_http_listen(const treadle::llm::http::Settings& settings);
