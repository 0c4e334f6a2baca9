#include "hub/curl.h"

#include "base/error.h"
#include "base/system.h"

namespace treadle::hub::curl {
namespace {

SharedLibrary open_any_flavour() {
  std::string reason;
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    try {
      return SharedLibrary(name);
    } catch (const Unsupported& error) {
      if (reason.empty()) reason = error.what();
    }
  }
  fail<Unsupported>("downloading needs libcurl ({}); install it, as libcurl4 on Debian and Ubuntu", reason);
}

Library load() {
  const SharedLibrary file = open_any_flavour();
  Library bound{};
  file.bind(bound.easy_init, "curl_easy_init");
  file.bind(bound.easy_cleanup, "curl_easy_cleanup");
  file.bind(bound.easy_reset, "curl_easy_reset");
  file.bind(bound.easy_setopt, "curl_easy_setopt");
  file.bind(bound.easy_getinfo, "curl_easy_getinfo");
  file.bind(bound.easy_perform, "curl_easy_perform");
  file.bind(bound.easy_strerror, "curl_easy_strerror");
  file.bind(bound.slist_append, "curl_slist_append");
  file.bind(bound.slist_free_all, "curl_slist_free_all");

  int (*global_init)(long) = nullptr;
  file.bind(global_init, "curl_global_init");
  constexpr long everything = 3;
  require<Unsupported>(global_init(everything) == 0, "libcurl could not start");
  return bound;
}

}  // namespace

const Library& library() {
  static const Library loaded = load();
  return loaded;
}

}  // namespace treadle::hub::curl
