#include "hub/download.h"

#include <chrono>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/open_file.h"
#include "base/sha256.h"
#include "treadle/cancel.h"

namespace treadle::hub {
namespace {

using namespace std::chrono_literals;

constexpr int max_fruitless_attempts = 3;

/// An ETag is the server's text, and must not choose a folder.
std::string blob_name(const RemoteFile& file) {
  if (file.etag.empty()) return to_hex(sha256(file.url));
  const bool is_plain = file.etag.size() <= 128 && file.etag.front() != '.' && url_encoded(file.etag) == file.etag;
  // Only the Hub's tags name a content. Another server's may repeat from file to file.
  return is_plain && !file.commit.empty() ? file.etag : to_hex(sha256(file.url + file.etag));
}

class Download {
 public:
  Download(HttpClient& client, const RemoteFile& file, const std::string& partial_path, double patience_seconds,
           const std::function<void(int64_t)>& progress)
      : client_(client), file_(file), partial_(partial_path), patience_(patience_seconds), progress_(progress) {
    // With no tag, nothing says that the earlier bytes are of the same content.
    if (file.etag.empty() || (file.size && partial_.size() > *file.size)) partial_.clear();
    received_ = partial_.size();
  }

  void finish() {
    int64_t furthest = received_;
    for (int fruitless = 0; received_ != file_.size;) {
      try {
        attempt();
        break;
      } catch (const Unreachable&) {
        fruitless = received_ > furthest ? 0 : fruitless + 1;
        if (fruitless == max_fruitless_attempts) throw;
        furthest = std::max(furthest, received_);
        std::this_thread::sleep_for(200ms * fruitless);
      }
    }
    partial_.flush();
    progress_(received_);
  }

 private:
  void attempt() {
    const int64_t first_byte = received_;
    bool started = false;
    const auto receive = [&](const Response& response, std::string_view bytes) {
      if (!std::exchange(started, true)) begin(response, first_byte);
      require<FileError>(!file_.size || received_ + std::ssize(bytes) <= *file_.size,
                         "the server sent more than the {} bytes that it announced", file_.size.value_or(0));
      partial_.append(bytes);
      received_ += std::ssize(bytes);
      progress_(received_);
    };
    const Response response =
        client_.send({.url = file_.url, .first_byte = first_byte, .patience_seconds = patience_, .receive = receive});
    if (response.status == 416) restart("the server cannot go on from where it stopped");
    require_success(response);
    require<Unreachable>(!file_.size || received_ == *file_.size, "the server sent {} of {} bytes", received_,
                         file_.size.value_or(0));
  }

  void begin(const Response& response, int64_t first_byte) {
    if (response.status != 206) return discard();
    if (!response.header("content-range").starts_with(formatted("bytes {}-", first_byte)))
      restart("the server sent another part of the file than was asked for");
  }

  void discard() {
    partial_.clear();
    received_ = 0;
  }

  [[noreturn]] void restart(std::string_view why) {
    discard();
    fail<Unreachable>("{}", why);
  }

  HttpClient& client_;
  const RemoteFile& file_;
  OpenFile partial_;
  double patience_;
  const std::function<void(int64_t)>& progress_;
  int64_t received_ = 0;
};

void require_right_digest(const std::string& path, const RemoteFile& file) {
  if (!is_hex(file.etag, 64)) return;
  const std::string digest = to_hex(sha256(map_file(path).view));
  if (digest == file.etag) return;
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  fail<FileError>("the download is damaged: its SHA-256 is {}, but the Hub says {}", digest, file.etag);
}

}  // namespace

void require_success(const Response& response) {
  if (response.succeeded()) return;
  const int status = response.status;
  const std::string_view code = response.header("x-error-code");
  require<Unreachable>(status < 500 && status != 408 && status != 429, "the server is busy or in trouble (HTTP {})",
                       status);
  require<FileError>(code != "RevisionNotFound", "the repository has no such branch, tag or commit");
  require<FileError>(code != "EntryNotFound", "the repository has no such file");
  require<FileError>(code != "GatedRepo", "the repository is gated: accept its terms on the Hub, and set HF_TOKEN");
  require<FileError>(status != 401 && status != 403 && code != "RepoNotFound",
                     "the repository does not exist, or needs a token in HF_TOKEN that may read it (HTTP {})", status);
  require<FileError>(status != 404, "there is no such repository, revision or file (HTTP 404)");
  fail<FileError>("the server refused the request (HTTP {})", status);
}

std::string download_blob(HttpClient& client, const RemoteFile& file, const RepositoryCache& cache,
                          double patience_seconds, const std::function<void(int64_t)>& progress) {
  std::string name = blob_name(file);
  const std::string blob = cache.blob(name);
  const std::string partial = blob + ".incomplete";
  std::error_code error;
  const auto is_cached = [&] { return !file.etag.empty() && std::filesystem::exists(blob, error); };
  if (is_cached()) return name;

  OpenFile lock(cache.lock(name));
  while (!lock.try_lock()) {
    const auto theirs = std::filesystem::file_size(partial, error);
    progress(error ? 0 : static_cast<int64_t>(theirs));
    CancellationScope::check();
    std::this_thread::sleep_for(50ms);
  }
  if (is_cached()) return name;

  Download(client, file, partial, patience_seconds, progress).finish();
  require_right_digest(partial, file);
  std::filesystem::rename(partial, blob, error);
  require<FileError>(!error, "cannot write {}: {}", blob, error.message());
  return name;
}

}  // namespace treadle::hub
