#include "hub/snapshot.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"
#include "base/sha256.h"
#include "hub/download.h"

namespace treadle::hub {
namespace {

constexpr size_t max_listing_bytes = 64 << 20;

std::string bare_etag(std::string_view etag) {
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  if (etag.size() >= 2 && etag.starts_with('"') && etag.ends_with('"')) etag = etag.substr(1, etag.size() - 2);
  return std::string(etag);
}

struct Listing {
  std::string commit;
  std::vector<std::string> files;
};

Listing parse_listing(const std::string& text) try {
  const nlohmann::json description = nlohmann::json::parse(text);
  Listing listing{description.at("sha").get<std::string>()};
  require<FileError>(is_commit(listing.commit), "the Hub's listing names no commit");
  for (const nlohmann::json& file : description.at("siblings"))
    check_relative_path("file", listing.files.emplace_back(file.at("rfilename").get<std::string>()));
  std::ranges::sort(listing.files);
  return listing;
} catch (const nlohmann::json::exception& error) {
  fail<FileError>("the Hub's listing is malformed: {}", error.what());
}

}  // namespace

class Snapshot::State {
 public:
  State(Repository repository, Settings settings, Progress progress)
      : repository_(std::move(repository)),
        settings_(std::move(settings)),
        progress_(std::move(progress)),
        cache_(settings_.cache, repository_) {
    if (settings_.offline) use_cache_alone("HF_HUB_OFFLINE is set");
    if (is_commit(repository_.revision)) commit_ = repository_.revision;
  }

  std::optional<std::string> fetch(const std::string& file, bool required) {
    check_relative_path("file", file);
    return with_context(formatted("{}/{}", repository_, file), [&]() -> std::optional<std::string> {
      if (auto cached = find_pinned(file)) return cached;
      if (const auto remote = online([&] { return locate(file, required); })) return download(file, *remote);
      if (why_offline_.empty()) return std::nullopt;
      auto cached = commit_.empty() ? std::nullopt : cache_.find(commit_, file);
      require<FileError>(cached || (!required && !commit_.empty()), "it is not in the cache at {}, and {}",
                         settings_.cache, why_offline_);
      return cached;
    });
  }

  std::vector<std::string> list() {
    return with_context(to_string(repository_), [&] {
      if (auto files = online([&] { return std::optional(ask_for_listing()); })) return std::move(*files);
      require<FileError>(!commit_.empty(), "it is not in the cache at {}, and {}", settings_.cache, why_offline_);
      return cache_.files(commit_);
    });
  }

  const std::string& commit() const {
    internal_check(!commit_.empty(), "a snapshot's commit was asked for before any of its files");
    return commit_;
  }
  std::string folder() const { return cache_.snapshot(commit()); }

 private:
  /// A server that names no commits gets a made-up one, whose files may change.
  std::string made_up_commit() const { return to_hex(sha256(settings_.endpoint + repository_.revision)).substr(0, 40); }
  bool is_pinned() const { return !commit_.empty() && commit_ != made_up_commit(); }

  std::optional<std::string> find_pinned(const std::string& file) const {
    return is_pinned() ? cache_.find(commit_, file) : std::nullopt;
  }

  void pin(const std::string& commit) {
    if (commit_.empty()) commit_ = commit.empty() ? made_up_commit() : commit;
  }

  void use_cache_alone(std::string why) {
    why_offline_ = std::move(why);
    if (commit_.empty()) commit_ = cache_.commit_of(repository_.revision).value_or("");
  }

  /// Nothing when offline, which the first failure to reach the Hub makes it.
  template <class Ask>
  std::invoke_result_t<Ask> online(const Ask& ask) {
    if (!why_offline_.empty()) return std::nullopt;
    if (!client_) client_.emplace(settings_.endpoint, settings_.token);
    try {
      return ask();
    } catch (const Unreachable& error) {
      use_cache_alone(error.what());
      if (!commit_.empty()) warn(formatted("{}: using the cache, since {}", repository_, why_offline_));
      return std::nullopt;
    }
  }

  /// The revision is asked for by name, which every mirror serves, unless it has moved since the first file.
  std::optional<RemoteFile> locate(const std::string& file, bool required) {
    RemoteFile remote;
    Response response = describe(repository_.revision, file, remote);
    if (is_pinned() && !remote.commit.empty() && remote.commit != commit_) response = describe(commit_, file, remote);
    const std::string_view code = response.header("x-error-code");
    if (!required && response.status == 404 && (code.empty() || code == "EntryNotFound")) return std::nullopt;
    if (response.redirect.empty()) require_success(response);
    pin(remote.commit);
    return remote;
  }

  Response describe(const std::string& revision, const std::string& file, RemoteFile& remote) {
    const bool is_model = repository_.type == RepositoryType::model;
    remote = {.url = formatted("{}/{}{}/resolve/{}/{}", settings_.endpoint,
                               is_model ? "" : formatted("{}/", plural(repository_.type)), repository_.id,
                               url_encoded(revision), url_encoded(file, "/"))};
    // A large file's redirect describes it, and leads to a store whose URLs are signed for GET alone.
    const auto lacks_description = [&](const Response& response) {
      if (is_commit(response.header("x-repo-commit"))) remote.commit = response.header("x-repo-commit");
      remote.etag = bare_etag(response.header("x-linked-etag"));
      remote.size = response.number("x-linked-size");
      return remote.etag.empty();
    };
    Response response =
        client_->send({.url = remote.url, .patience_seconds = settings_.query_seconds, .follow = lacks_description});
    if (lacks_description(response)) remote.etag = bare_etag(response.header("etag"));
    if (!remote.size && response.succeeded()) remote.size = response.number("content-length");
    return response;
  }

  std::string download(const std::string& file, const RemoteFile& remote) {
    const auto report = [&](int64_t received) {
      if (progress_) progress_(file, received, remote.size);
    };
    std::optional<std::string> path = find_pinned(file);
    if (!path) {
      const std::string blob = download_blob(*client_, remote, cache_, settings_.download_seconds, report);
      path = cache_.link(commit_, file, blob);
    }
    // Only now, so that a failed update leaves the revision's earlier files in use.
    cache_.remember(repository_.revision, commit_);
    return *path;
  }

  std::vector<std::string> ask_for_listing() {
    std::string text;
    const auto receive = [&](const Response&, std::string_view bytes) {
      require<FileError>(text.append(bytes).size() <= max_listing_bytes, "the Hub's listing is too long");
    };
    const std::string url = formatted("{}/api/{}/{}/revision/{}", settings_.endpoint, plural(repository_.type),
                                      repository_.id, url_encoded(is_pinned() ? commit_ : repository_.revision));
    require_success(client_->send({.url = url, .patience_seconds = settings_.query_seconds, .receive = receive}));
    Listing listing = parse_listing(text);
    pin(listing.commit);
    if (!cache_.files(commit_).empty()) cache_.remember(repository_.revision, commit_);
    return std::move(listing.files);
  }

  Repository repository_;
  Settings settings_;
  Progress progress_;
  RepositoryCache cache_;
  std::optional<HttpClient> client_;
  std::string commit_;
  std::string why_offline_;
};

Snapshot::Snapshot(Repository repository, Settings settings, Progress progress) {
  check_repository(repository);
  state_ = std::make_unique<State>(std::move(repository), std::move(settings), std::move(progress));
}

Snapshot::~Snapshot() = default;

std::string Snapshot::fetch(const std::string& file) { return *state_->fetch(file, true); }
std::optional<std::string> Snapshot::fetch_if_present(const std::string& file) { return state_->fetch(file, false); }
std::vector<std::string> Snapshot::list() { return state_->list(); }
const std::string& Snapshot::commit() const { return state_->commit(); }
std::string Snapshot::folder() const { return state_->folder(); }

}  // namespace treadle::hub
