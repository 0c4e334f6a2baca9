#pragma once

#include <functional>
#include <optional>
#include <string>

#include "hub/cache.h"
#include "hub/http.h"

namespace treadle::hub {

/// What the Hub says of a file before it is fetched. A plain web server may say none of it.
struct RemoteFile {
  std::string url;
  std::string commit;
  std::string etag;  ///< The SHA-256 of a large file.
  std::optional<int64_t> size;
};

/// Throws for a response that did not succeed, with the likely remedy: `Unreachable` if the trouble may pass.
void require_success(const Response& response);

/// Brings a file into the cache unless it is there, and returns its blob's name. A blob appears whole and checked, or
/// not at all; a broken transfer goes on where it stopped, now or in a later call. `progress` sees the bytes so far.
std::string download_blob(HttpClient& client, const RemoteFile& file, const RepositoryCache& cache,
                          double patience_seconds, const std::function<void(int64_t)>& progress);

}  // namespace treadle::hub
