#include "package/seal.h"

#include "base/error.h"
#include "base/file.h"
#include "treadle/package_tools.h"

namespace treadle {

package::Metadata package::sealed_metadata(const Contents& contents) {
  Metadata metadata = contents.metadata();
  metadata.name = contents.name();
  for (const auto& [name, bytes] : contents.files()) {
    if (name == "test.json" || name == "bench.json") contents.json(name);
    metadata.digests[name] = file_digest(bytes);
  }
  for (const Variant& variant : contents.manifest().variants) {
    std::set<std::string> templates;
    for (const std::string& shader : variant.shaders) {
      const std::set<std::string>& used = contents.shader(shader).source->files();
      templates.insert(used.begin(), used.end());
    }
    metadata.variants.emplace_back(variant.id, std::move(templates));
  }
  return metadata;
}

std::vector<FileVerdict> verify_package(const std::string& folder) {
  using Status = FileVerdict::Status;
  const package::Folder place(folder);
  const package::Metadata metadata = read_metadata(place);
  std::vector<FileVerdict> verdicts;
  for (const auto& [name, digest] : metadata.digests) {
    const auto bytes = place.read(name);
    verdicts.push_back({name, !bytes                                   ? Status::missing
                              : package::file_digest(*bytes) == digest ? Status::intact
                                                                       : Status::altered});
  }
  for (const std::string& name : place.list()) {
    if (!metadata.digests.contains(name)) verdicts.push_back({name, Status::unlisted});
  }
  return verdicts;
}

void seal_package(const std::string& folder, const SealOptions& options) {
  const package::Folder place(folder);
  for (const std::string& name : place.list()) with_context(place.path_of(""), [&] { package::check_file_name(name); });
  const auto contents = package::Contents::open_unsealed(place);
  package::Metadata metadata = sealed_metadata(*contents);
  metadata.version = options.version.value_or(metadata.version);
  metadata.license = options.license.value_or(metadata.license);
  metadata.commit = options.commit.value_or(metadata.commit);
  metadata.needs_zeroed_memory = options.needs_zeroed_memory.value_or(metadata.needs_zeroed_memory);
  require(metadata.version >= 0, "a version cannot be negative, got {}", metadata.version);
  write_file(place.path_of(package::metadata_file), to_json(metadata));
}

}  // namespace treadle
