#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hub/curl.h"
#include "treadle/error.h"

namespace treadle::hub {

/// The server could not be reached, broke off, or is in trouble. Trying again may help.
class Unreachable : public FileError {
  using FileError::FileError;
};

struct Response {
  int status = 0;
  std::map<std::string, std::string, std::less<>> headers;  ///< By lower-case name.
  std::string redirect;                                     ///< A whole URL, or empty.

  bool succeeded() const { return status / 100 == 2; }
  /// Empty if it is absent.
  std::string_view header(std::string_view name) const;
  std::optional<int64_t> number(std::string_view name) const;
};

struct Request {
  std::string url;
  int64_t first_byte = 0;
  double patience_seconds = 10;
  /// Takes the pieces of a successful response's body. Without it, only the headers are asked for. It may throw.
  std::function<void(const Response&, std::string_view)> receive;
  /// Sees each response that redirects, and says whether to follow it. Without it, all are followed.
  std::function<bool(const Response&)> follow;
};

/// An HTTP client that keeps its connections open between requests. One thread uses it at a time.
class HttpClient {
 public:
  /// `token` goes only to the scheme, host and port of `home`.
  HttpClient(std::string_view home, std::string token);

  /// Returns the last response, whatever its status. Throws `Unreachable` if there is none.
  Response send(const Request& request);

 private:
  enum class Method : uint8_t { get, head, get_headers };

  Response exchange(const std::string& url, Method method, const Request& request);

  std::string origin_;
  std::string token_;
  std::unique_ptr<curl::Easy, void (*)(curl::Easy*)> handle_;
};

}  // namespace treadle::hub
