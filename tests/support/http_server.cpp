#include "support/http_server.h"

#include <sstream>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

namespace treadle::testing {
namespace {

HttpRequest read_http_request(int connection) {
  std::string text;
  for (char letter = 0; !text.ends_with("\r\n\r\n") && read(connection, &letter, 1) == 1;) text += letter;
  std::erase(text, '\r');
  std::istringstream lines(text);
  HttpRequest request;
  lines >> request.method >> request.target;
  for (std::string line; std::getline(lines, line);) {
    const size_t colon = line.find(": ");
    if (colon != std::string::npos) request.headers[line.substr(0, colon)] = line.substr(colon + 2);
  }
  return request;
}

}  // namespace

HttpServer::HttpServer(std::function<HttpReply(const HttpRequest&)> answer)
    : answer_(std::move(answer)), socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  internal_check(
      bind(socket_, generic, size) == 0 && listen(socket_, 16) == 0 && getsockname(socket_, generic, &size) == 0,
      "the test server cannot listen");
  url_ = formatted("http://127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread([this] {
    for (int connection = 0; (connection = accept(socket_, nullptr, nullptr)) >= 0; close(connection))
      serve(connection);
  });
}

HttpServer::~HttpServer() {
  shutdown(socket_, SHUT_RDWR);
  thread_.join();
  close(socket_);
}

std::vector<HttpRequest> HttpServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void HttpServer::serve(int connection) {
  const HttpRequest request = read_http_request(connection);
  const std::lock_guard lock(mutex_);
  requests_.push_back(request);
  const HttpReply reply = answer_(request);
  std::string text =
      formatted("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n", reply.status, reply.body.size());
  for (const auto& [name, value] : reply.headers) text += formatted("{}: {}\r\n", name, value);
  text += "\r\n" + (request.method == "HEAD" ? "" : reply.body.substr(0, reply.hang_up_after));
  send(connection, text.data(), text.size(), MSG_NOSIGNAL);
}

}  // namespace treadle::testing
