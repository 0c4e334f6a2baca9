#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace treadle::testing {

struct HttpRequest {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;  ///< As the client spells them.
};

struct HttpReply {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  size_t hang_up_after = std::string::npos;  ///< Bytes of the body.
};

/// Serves one request at a time on a free port of the loopback interface, until the end of the test.
class HttpServer {
 public:
  explicit HttpServer(std::function<HttpReply(const HttpRequest&)> answer);
  ~HttpServer();

  /// Such as "http://127.0.0.1:40000".
  const std::string& url() const { return url_; }
  std::vector<HttpRequest> requests() const;

 private:
  void serve(int connection);

  std::function<HttpReply(const HttpRequest&)> answer_;
  int socket_;
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<HttpRequest> requests_;
  std::thread thread_;
};

}  // namespace treadle::testing
