#pragma once

#include <set>

#include "package/files/folder.h"

namespace treadle::package {

/// What metadata.json says.
struct Metadata {
  std::string name;
  int64_t version = 1;
  std::string license = "Apache-2.0";
  std::string commit;
  std::string spec = "2.1";
  bool needs_zeroed_memory = true;
  std::map<std::string, std::string> digests;
  /// The templates of each variant, in the manifest's order. Only written.
  std::vector<std::pair<std::string, std::set<std::string>>> variants;
};

/// Refuses a back end, a digest or a spec that Treadle lacks, and paths that leave the package.
Metadata parse_metadata(std::string_view text, const std::string& path);
/// Throws if the folder has none.
Metadata read_metadata(const Folder& folder);
/// For a working copy: the settings in its metadata.json, or the defaults if it has none that can be read.
Metadata read_settings(const Folder& folder);

std::string to_json(const Metadata& metadata);

/// As metadata.json spells it.
std::string file_digest(std::string_view bytes);
/// Throws `FileError` unless `bytes` have that digest.
void check_digest(const std::string& path, std::string_view bytes, const std::string& digest);

}  // namespace treadle::package
