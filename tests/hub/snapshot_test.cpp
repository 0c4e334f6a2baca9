#include "hub/snapshot.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>

#include "base/file.h"
#include "base/format.h"
#include "base/sha256.h"
#include "support/errors.h"
#include "support/http_server.h"
#include "support/temporary_folder.h"

namespace treadle::hub {
namespace {

using testing::HttpReply;
using testing::HttpRequest;
using testing::HttpServer;

const std::string old_commit(40, 'a');
const std::string new_commit(40, 'b');

std::string content_of(const std::string& path) { return std::string(map_file(path).view); }

int count_of(const HttpServer& server, const std::string& method) {
  return static_cast<int>(std::ranges::count(server.requests(), method, &HttpRequest::method));
}

/// A Hub with one repository, whose weights lie on another host.
class Hub : public ::testing::Test {
 protected:
  Hub() {
    for (int i = 0; weights.size() < 100'000; ++i) weights += std::to_string(i);
    digest = to_hex(sha256(weights));
  }

  HttpReply answer_as_hub(const HttpRequest& request) const {
    if (is_down) return {503};
    const std::string& target = request.target;
    const std::string commit = has_moved && target.find(old_commit) == std::string::npos ? new_commit : old_commit;
    if (target.starts_with("/api/models/owner/name/revision/")) {
      return {.body = R"({"siblings": [{"rfilename": "b"}, {"rfilename": "a/c"}], "sha": ")" + commit + "\"}"};
    }
    if (target.starts_with("/owner/renamed/")) return {307, {{"Location", "/owner/name/" + target.substr(15)}}};
    if (target.starts_with("/owner/circle/")) return {307, {{"Location", target}}};
    if (target.starts_with("/owner/local/")) return {302, {{"Location", "file://" + folder.path()}}};
    if (target.starts_with("/owner/private/")) return {401};
    if (target.ends_with("/onnx/weights.bin")) {
      return {302,
              {{"Location", store.url() + "/blob?signature"},
               {"X-Repo-Commit", commit},
               {"X-Linked-Etag", '"' + digest + '"'},
               {"X-Linked-Size", std::to_string(weights.size())}}};
    }
    if (target.ends_with(".txt")) return {200, {{"X-Repo-Commit", commit}, {"ETag", "W/\"" + commit + '"'}}, commit};
    if (target.ends_with("/odd")) return {200, {{"X-Repo-Commit", commit}, {"ETag", "\"../../odd\""}}, "odd"};
    return {404, {{"X-Error-Code", "EntryNotFound"}, {"X-Repo-Commit", commit}}};
  }

  HttpReply answer_as_store(const HttpRequest& request) const {
    const auto range = request.headers.find("Range");
    if (range == request.headers.end() || ignores_ranges) return {200, {}, weights, bytes_per_connection};
    const size_t first = std::stoul(range->second.substr(6));
    return {206,
            {{"Content-Range", formatted("bytes {}-{}/{}", first, weights.size() - 1, weights.size())}},
            weights.substr(first),
            bytes_per_connection};
  }

  Settings settings(bool offline = false) const {
    return {.endpoint = hub.url(), .cache = folder.path(), .token = "secret", .offline = offline};
  }
  std::string blobs() const { return folder.path() + "/models--owner--name/blobs/"; }

  const Repository repository{"owner/name"};
  std::string weights;
  std::string digest;
  std::atomic<size_t> bytes_per_connection = std::string::npos;
  std::atomic<bool> ignores_ranges = false;
  std::atomic<bool> has_moved = false;
  std::atomic<bool> is_down = false;
  testing::TemporaryFolder folder;
  HttpServer store{[this](const HttpRequest& request) { return answer_as_store(request); }};
  HttpServer hub{[this](const HttpRequest& request) { return answer_as_hub(request); }};
};

TEST_F(Hub, FillsHuggingFacesCacheOnce) {
  std::vector<int64_t> steps;
  const auto note = [&](const std::string&, int64_t received, std::optional<int64_t> size) {
    EXPECT_EQ(size, weights.size());
    steps.push_back(received);
  };
  const std::string path = Snapshot(repository, settings(), note).fetch("onnx/weights.bin");
  EXPECT_EQ(path, folder.path() + "/models--owner--name/snapshots/" + old_commit + "/onnx/weights.bin");
  EXPECT_EQ(std::filesystem::read_symlink(path), "../../../blobs/" + digest);
  EXPECT_EQ(content_of(folder.path() + "/models--owner--name/refs/main"), old_commit);
  EXPECT_EQ(content_of(path), weights);
  EXPECT_TRUE(std::ranges::is_sorted(steps));
  EXPECT_EQ(steps.back(), weights.size());

  has_moved = true;
  EXPECT_EQ(content_of(Snapshot(repository, settings()).fetch("onnx/weights.bin")), weights);
  EXPECT_EQ(store.requests().size(), 1);
}

TEST_F(Hub, SendsTheTokenToTheHubAlone) {
  EXPECT_EQ(content_of(Snapshot({"owner/renamed"}, settings()).fetch("onnx/weights.bin")), weights);
  for (const HttpRequest& request : hub.requests()) EXPECT_EQ(request.headers.at("Authorization"), "Bearer secret");
  EXPECT_FALSE(store.requests().at(0).headers.contains("Authorization"));
}

TEST_F(Hub, GoesOnAfterBrokenConnections) {
  bytes_per_connection = 15'000;
  EXPECT_EQ(content_of(Snapshot(repository, settings()).fetch("onnx/weights.bin")), weights);
  EXPECT_EQ(store.requests().back().headers.at("Range"), "bytes=90000-");
}

TEST_F(Hub, ResumesAnEarlierCallsDownload) {
  bytes_per_connection = 30'000;
  const auto stop = [](const std::string&, int64_t received, std::optional<int64_t>) {
    if (received == 30'000) throw Unsupported("enough");
  };
  EXPECT_ERROR(Snapshot(repository, settings(), stop).fetch("onnx/weights.bin"), Unsupported, "enough");
  EXPECT_FALSE(std::filesystem::exists(blobs() + digest));
  EXPECT_FALSE(std::filesystem::exists(folder.path() + "/models--owner--name/snapshots"));

  bytes_per_connection = std::string::npos;
  EXPECT_EQ(content_of(Snapshot(repository, settings()).fetch("onnx/weights.bin")), weights);
  EXPECT_EQ(store.requests().back().headers.at("Range"), "bytes=30000-");
}

TEST_F(Hub, StartsAgainWhereRangesAreIgnored) {
  folder.write("models--owner--name/blobs/" + digest + ".incomplete", weights.substr(0, 500));
  ignores_ranges = true;
  EXPECT_EQ(content_of(Snapshot(repository, settings()).fetch("onnx/weights.bin")), weights);
}

TEST_F(Hub, KeepsNoDamagedFile) {
  folder.write("models--owner--name/blobs/" + digest + ".incomplete", "nonsense");
  EXPECT_ERROR(Snapshot(repository, settings()).fetch("onnx/weights.bin"), FileError, "its SHA-256 is");
  EXPECT_TRUE(std::filesystem::is_empty(blobs()));
}

TEST_F(Hub, RacingClientsDownloadOnce) {
  std::vector<std::future<std::string>> paths(4);
  for (auto& path : paths)
    path = std::async(std::launch::async, [&] { return Snapshot(repository, settings()).fetch("onnx/weights.bin"); });
  for (auto& path : paths) EXPECT_EQ(content_of(path.get()), weights);
  EXPECT_EQ(store.requests().size(), 1);
}

TEST_F(Hub, StaysAtOneCommitWhileTheBranchMoves) {
  Snapshot snapshot(repository, settings());
  snapshot.fetch("first.txt");
  has_moved = true;
  EXPECT_EQ(content_of(snapshot.fetch("second.txt")), old_commit);
  EXPECT_EQ(content_of(Snapshot(repository, settings()).fetch("second.txt")), new_commit);
}

TEST_F(Hub, AnswersFromTheCacheWhenOfflineOrCutOff) {
  EXPECT_ERROR(Snapshot(repository, settings(true)).fetch("a.txt"), FileError, "HF_HUB_OFFLINE is set");
  const std::string path = Snapshot(repository, settings()).fetch("a.txt");
  const size_t requests = hub.requests().size();
  EXPECT_EQ(Snapshot(repository, settings(true)).fetch("a.txt"), path);
  EXPECT_EQ(Snapshot(repository, settings(true)).list(), std::vector<std::string>{"a.txt"});
  EXPECT_EQ(Snapshot({.id = "owner/name", .revision = old_commit}, settings()).fetch("a.txt"), path);
  EXPECT_EQ(hub.requests().size(), requests);

  is_down = true;
  EXPECT_EQ(Snapshot(repository, settings()).fetch("a.txt"), path);
  EXPECT_ERROR(Snapshot(repository, settings()).fetch("b.txt"), FileError, "HTTP 503");
}

TEST_F(Hub, ListsFiles) {
  Snapshot snapshot(repository, settings());
  EXPECT_EQ(snapshot.list(), (std::vector<std::string>{"a/c", "b"}));
  EXPECT_EQ(snapshot.commit(), old_commit);
}

TEST_F(Hub, EncodesTypesRevisionsAndNames) {
  const Address address = parse_address("hf://kernels/owner/name@refs/pr/7/é #1.txt");
  EXPECT_EQ(to_string(address.repository), "hf://kernels/owner/name@refs%2Fpr%2F7");
  EXPECT_EQ(parse_address(to_string(address.repository)).repository.revision, "refs/pr/7");
  Snapshot(address.repository, settings()).fetch(address.file);
  EXPECT_EQ(hub.requests().at(0).target, "/kernels/owner/name/resolve/refs%2Fpr%2F7/%C3%A9%20%231.txt");
  EXPECT_EQ(content_of(folder.path() + "/kernels--owner--name/refs/refs/pr/7"), old_commit);
}

TEST_F(Hub, NoNameLeadsOutOfTheCache) {
  Snapshot snapshot(repository, settings());
  EXPECT_ERROR(snapshot.fetch("../a.txt"), InvalidArgument, "no valid file");
  EXPECT_ERROR(snapshot.fetch("/a.txt"), InvalidArgument, "no valid file");
  EXPECT_ERROR(parse_address("hf://owner/../a.txt"), InvalidArgument, "no valid repository");
  EXPECT_ERROR(parse_address("hf://owner/name@..%2Fx/a.txt"), InvalidArgument, "no valid revision");
  EXPECT_ERROR(parse_address("hf://owner"), InvalidArgument, "expected hf://OWNER/NAME/FILE");
  const std::filesystem::path odd = std::filesystem::canonical(snapshot.fetch("odd"));
  EXPECT_EQ(odd.parent_path(), std::filesystem::canonical(blobs()));
}

TEST_F(Hub, SaysWhyAFileCannotBeHad) {
  EXPECT_ERROR(Snapshot(repository, settings()).fetch("absent"), FileError,
               "hf://owner/name/absent: the repository has no such file");
  EXPECT_EQ(Snapshot(repository, settings()).fetch_if_present("absent"), std::nullopt);
  EXPECT_ERROR(Snapshot({"owner/private"}, settings()).fetch_if_present("a.txt"), FileError, "HF_TOKEN");
  EXPECT_ERROR(Snapshot({"owner/circle"}, settings()).fetch("a.txt"), FileError, "redirects more than 10 times");
  EXPECT_ERROR(Snapshot({"owner/local"}, settings()).fetch("a.txt"), FileError, "which is not HTTPS");
}

TEST_F(Hub, APlainWebServerServesAsAMirror) {
  std::atomic<int> edition = 0;
  const HttpServer mirror([&](const HttpRequest& request) {
    return request.method == "GET" ? HttpReply{.body = std::to_string(edition)} : HttpReply{501};
  });
  const Settings plain{.endpoint = mirror.url(), .cache = folder.path()};
  EXPECT_EQ(content_of(Snapshot(repository, plain).fetch("a.txt")), "0");
  edition = 1;
  EXPECT_EQ(content_of(Snapshot(repository, plain).fetch("a.txt")), "1");
  EXPECT_EQ(count_of(mirror, "HEAD"), 2);
}

}  // namespace
}  // namespace treadle::hub
