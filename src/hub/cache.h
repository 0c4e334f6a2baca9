#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hub/address.h"

namespace treadle::hub {

/// One repository's part of Hugging Face's cache, which its own clients read and write too:
///
///     models--OWNER--NAME/blobs/ETAG                  a file's content
///     models--OWNER--NAME/refs/REVISION               the commit that a branch or tag last named
///     models--OWNER--NAME/snapshots/COMMIT/FILE       a link to a blob
///     .locks/models--OWNER--NAME/ETAG.lock            held while a blob is written
class RepositoryCache {
 public:
  RepositoryCache(const std::string& root, const Repository& repository);

  std::optional<std::string> commit_of(const std::string& revision) const;
  void remember(const std::string& revision, const std::string& commit) const;

  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  std::optional<std::string> find(const std::string& commit, const std::string& file) const;
  /// Sorted.
  std::vector<std::string> files(const std::string& commit) const;

  /// These make the folder that the path lies in.
  std::filesystem::path blob(const std::string& name) const;
  std::filesystem::path lock(const std::string& name) const;

  /// Returns the link's path.
  std::string link(const std::string& commit, const std::string& file, const std::string& blob) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace treadle::hub
