#include "package/files/metadata.h"

#include "base/error.h"
#include "base/sha256.h"
#include "jinja/json.h"
#include "jinja/strings.h"
#include "package/files/field.h"

namespace treadle::package {
namespace {

void require_supported(const Field& field, std::initializer_list<std::string_view> supported) {
  for (const std::string_view choice : supported) {
    if (field.text() == choice) return;
  }
  fail<Unsupported>("{}: Treadle takes {}, got '{}'", field.path(), join(supported, " or "),
                    jinja::excerpt(field.text()));
}

}  // namespace

Metadata parse_metadata(std::string_view text, const std::string& path) {
  const Field root = Field::parse(text, path);
  require_supported(root["backend"]["type"], {"webgpu"});
  require_supported(root["digest"]["algorithm"], {"sha256"});
  require_supported(root["webgpu"]["manifestSpec"], {"2.0", "2.1"});
  const Field source = root["provenance"]["kernel"];
  Metadata metadata{.name = root["name"].text(),
                    .version = root["version"] ? root["version"].integer(0) : 1,
                    .license = root["license"].text_or(""),
                    .commit = source["sha"].text_or(source["commit"].text_or("")),
                    .spec = root["webgpu"]["manifestSpec"].text(),
                    .needs_zeroed_memory = root["treadle"]["needsZeroedMemory"].flag(true)};
  const Field files = root["digest"]["files"];
  for (const auto& [name, digest] : files.members(4096)) {
    with_context(files.path(), [&file = name] { check_file_name(file); });
    metadata.digests[name] = digest.text();
  }
  files.check(metadata.digests.contains(manifest_file), "it must list {}", manifest_file);
  return metadata;
}

Metadata read_metadata(const Folder& folder) {
  const auto text = folder.read(metadata_file);
  require<FileError>(text.has_value(), "{} is missing; `treadle package seal` writes it, and --unsealed does without",
                     folder.path_of(metadata_file));
  return parse_metadata(*text, folder.path_of(metadata_file));
}

Metadata read_settings(const Folder& folder) {
  try {
    return read_metadata(folder);
  } catch (const Error&) {
    return {};
  }
}

std::string to_json(const Metadata& metadata) {
  using jinja::Object;
  Object digests;
  for (const auto& [name, digest] : metadata.digests) digests.set(name, digest);
  Object variants;
  for (const auto& [name, templates] : metadata.variants) variants.set(name, jinja::Value::list_of(templates));
  const std::string fingerprint = to_hex(sha256(jinja::to_json(digests))).substr(0, 7);

  Object root{{"name", metadata.name},
              {"id", formatted("_{}_webgpu_{}", identifier(jinja::to_lower(metadata.name)), fingerprint)},
              {"version", metadata.version},
              {"license", metadata.license},
              {"backend", Object{{"type", "webgpu"}}},
              {"digest", Object{{"algorithm", "sha256"}, {"files", digests}}}};
  if (!metadata.commit.empty()) root.set("provenance", Object{{"kernel", Object{{"sha", metadata.commit}}}});
  root.set("webgpu", Object{{"manifestSpec", metadata.spec}, {"variants", variants}});
  if (!metadata.needs_zeroed_memory) root.set("treadle", Object{{"needsZeroedMemory", false}});
  return jinja::to_json(root, jinja::JsonStyle::indented()) + "\n";
}

std::string file_digest(std::string_view bytes) { return to_base64(sha256(bytes)); }

void check_digest(const std::string& path, std::string_view bytes, const std::string& digest) {
  if (file_digest(bytes) == digest) return;
  require<FileError>(
      file_digest(jinja::normalize_lines(bytes)) != digest,
      "{} does not match its digest in {}: it has gained a byte-order mark or CRLF line endings since it "
      "was sealed; check it out without conversion, or seal it again",
      path, metadata_file);
  fail<FileError>(
      "{} does not match its digest in {}; fetch the package again, or if the change is yours, seal it or use "
      "--unsealed",
      path, metadata_file);
}

}  // namespace treadle::package
