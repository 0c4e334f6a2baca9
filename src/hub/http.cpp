#include "hub/http.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <exception>

#include "base/error.h"
#include "base/system.h"
#include "treadle/cancel.h"

namespace treadle::hub {
namespace {

using curl::Option;

constexpr int max_redirects = 10;

/// With a slash at its end, so that no other host's URL starts with it.
std::string origin_of(std::string_view url) {
  return std::string(url.substr(0, url.find_first_of("/?#", url.find("://") + 3))) + "/";
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::optional<int64_t> leading_number(std::string_view text) {
  int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc() || number < 0) return {};
  return number;
}

/// What libcurl's callbacks share. No exception may pass through it, so one is kept here until it returns.
struct Transfer {
  const Request& request;
  Response response;
  std::exception_ptr thrown;
  bool skipped_body = false;

  bool survives(const std::function<void()>& call) {
    try {
      call();
    } catch (...) {
      thrown = std::current_exception();
    }
    return !thrown;
  }

  void read_header(std::string_view line) {
    // A proxy's answer, or an interim one, may come first.
    if (line.starts_with("HTTP/")) {
      response = {.status = static_cast<int>(leading_number(line.substr(line.find(' ') + 1)).value_or(0))};
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string name(line.substr(0, colon));
      std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
      response.headers[name] = trimmed(line.substr(colon + 1));
    }
  }

  static size_t on_header(const char* line, size_t /*one*/, size_t size, Transfer* transfer) {
    return transfer->survives([&] { transfer->read_header({line, size}); }) ? size : 0;
  }

  static size_t on_body(const char* bytes, size_t /*one*/, size_t size, Transfer* transfer) {
    if (!transfer->response.succeeded()) return size;
    transfer->skipped_body = !transfer->request.receive;
    if (transfer->skipped_body) return 0;
    return transfer->survives([&] { transfer->request.receive(transfer->response, {bytes, size}); }) ? size : 0;
  }

  static int on_progress(Transfer* transfer, int64_t, int64_t, int64_t, int64_t) {
    return transfer->thrown || !transfer->survives(CancellationScope::check) ? 1 : 0;
  }
};

/// libcurl reads the other proxy variables itself. These are the further ones that Python's clients take.
void apply_environment(curl::Easy* handle, std::string_view url) {
  const auto set = curl::library().easy_setopt;
  const std::optional<std::string> proxy = environment("HTTP_PROXY");
  if (proxy && url.starts_with("http://") && !environment("http_proxy")) set(handle, Option::proxy, proxy->c_str());
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (const auto file = environment(name)) set(handle, Option::certificates, file->c_str());
  }
}

}  // namespace

std::string_view Response::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

std::optional<int64_t> Response::number(std::string_view name) const { return leading_number(header(name)); }

HttpClient::HttpClient(std::string_view home, std::string token)
    : origin_(origin_of(home)),
      token_(std::move(token)),
      handle_(curl::library().easy_init(), curl::library().easy_cleanup) {
  require<OutOfMemory>(handle_ != nullptr, "libcurl could not open a session");
  require(std::ranges::none_of(token_, [](unsigned char letter) { return letter <= ' '; }),
          "a token has no spaces or line breaks");
}

Response HttpClient::send(const Request& request) {
  std::string url = request.url;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    Response response = exchange(url, request.receive ? Method::get : Method::head, request);
    const bool lacks_head = !request.receive && (response.status == 405 || response.status == 501);
    if (lacks_head) response = exchange(url, Method::get_headers, request);
    if (response.redirect.empty() || (request.follow && !request.follow(response))) return response;
    url = response.redirect;
    require<FileError>(url.starts_with("https://") || (url.starts_with("http://") && origin_.starts_with("http://")),
                       "the server redirects to {}, which is not HTTPS", url.substr(0, url.find('?')));
  }
  fail<FileError>("the server redirects more than {} times", max_redirects);
}

Response HttpClient::exchange(const std::string& url, Method method, const Request& request) {
  const curl::Library& library = curl::library();
  std::unique_ptr<curl::List, void (*)(curl::List*)> headers(nullptr, library.slist_free_all);
  const auto add_header = [&](const std::string& line) {
    headers.reset(library.slist_append(headers.release(), line.c_str()));
  };
  if (!token_.empty() && origin_of(url) == origin_) add_header("Authorization: Bearer " + token_);
  if (request.first_byte > 0) add_header(formatted("Range: bytes={}-", request.first_byte));

  Transfer transfer{request};
  std::array<char, curl::error_buffer_size> reason{};
  const auto patience = static_cast<long>(std::ceil(std::min(request.patience_seconds, 86'400.0)));
  const auto set = [&](Option option, auto value) { library.easy_setopt(handle_.get(), option, value); };
  set(Option::url, url.c_str());
  set(Option::no_body, long{method == Method::head});
  set(Option::http_header, headers.get());
  set(Option::user_agent, "treadle");
  set(Option::error_buffer, reason.data());
  set(Option::no_signal, 1L);
  set(Option::buffer_size, 512L << 10);
  set(Option::connect_timeout, patience);
  set(Option::low_speed_limit, 1L);
  set(Option::low_speed_time, patience);
  set(Option::no_progress, 0L);
  set(Option::header_function, &Transfer::on_header);
  set(Option::write_function, &Transfer::on_body);
  set(Option::progress_function, &Transfer::on_progress);
  for (const Option data : {Option::header_data, Option::write_data, Option::progress_data}) set(data, &transfer);
  apply_environment(handle_.get(), url);

  const int failure = library.easy_perform(handle_.get());
  const char* redirect = nullptr;
  library.easy_getinfo(handle_.get(), curl::Info::redirect_url, &redirect);
  if (redirect != nullptr) transfer.response.redirect = redirect;
  // The options point at this function's variables.
  library.easy_reset(handle_.get());

  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  require<Unreachable>(failure == 0 || transfer.skipped_body, "the connection to {} failed: {}", origin_of(url),
                       reason[0] != '\0' ? reason.data() : library.easy_strerror(failure));
  return std::move(transfer.response);
}

}  // namespace treadle::hub
