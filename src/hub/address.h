#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace treadle::hub {

enum class RepositoryType : uint8_t { model, dataset, space, kernel };

/// As it stands in URLs and folder names, such as "models".
std::string_view plural(RepositoryType type);

struct Repository {
  std::string id;  ///< `owner/name`.
  RepositoryType type = RepositoryType::model;
  std::string revision = "main";  ///< A branch, a tag or a commit.
};

/// Its address, such as "hf://kernels/owner/name@v1".
std::string to_string(const Repository& repository);

struct Address {
  Repository repository;
  std::string file;  ///< Empty for the repository itself.
};

inline bool is_address(std::string_view text) { return text.starts_with("hf://"); }

/// Reads `hf://[TYPES/]OWNER/NAME[@REVISION][/FILE]`. A slash in a revision is `%2F`, or `refs/pr/N` as it is.
Address parse_address(std::string_view text);

/// These throw `InvalidArgument` for a name that could lead out of its place in a URL or in the cache.
void check_repository(const Repository& repository);
void check_relative_path(std::string_view what, std::string_view path);

bool is_hex(std::string_view text, size_t digits);
inline bool is_commit(std::string_view revision) { return is_hex(revision, 40); }

/// Percent-encodes all but unreserved characters and those in `kept`.
std::string url_encoded(std::string_view text, std::string_view kept = "");

}  // namespace treadle::hub
