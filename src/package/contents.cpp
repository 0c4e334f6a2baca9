#include "package/contents.h"

#include "base/error.h"
#include "jinja/strings.h"

namespace treadle::package {
namespace {

constexpr size_t most_package_bytes = 256 << 20;

/// Those that are there.
Files read_files(const Folder& folder, const std::vector<std::string>& names) {
  Files files;
  size_t bytes = 0;
  for (const std::string& name : names) {
    if (auto content = folder.read(name)) bytes += files.emplace(name, std::move(*content)).first->second.size();
    require<FileError>(bytes <= most_package_bytes, "{} is over the limit of {} for a package", folder.path_of(""),
                       format_bytes(most_package_bytes));
  }
  return files;
}

}  // namespace

std::shared_ptr<const Contents> Contents::open_sealed(const Folder& folder) {
  Metadata metadata = read_metadata(folder);
  std::vector<std::string> names;
  for (const auto& [name, digest] : metadata.digests) names.push_back(name);
  Files files = read_files(folder, names);
  for (const auto& [name, bytes] : files) check_digest(folder.path_of(name), bytes, metadata.digests[name]);
  auto contents = std::make_shared<const Contents>(folder.path_of(""), std::move(metadata), std::move(files));
  require<FileError>(contents->name() == contents->metadata().name, "{}: name: it is '{}', but the manifest is of {}",
                     folder.path_of(metadata_file), jinja::excerpt(contents->metadata().name), contents->name());
  return contents;
}

std::shared_ptr<const Contents> Contents::open_unsealed(const Folder& folder) {
  Metadata settings = read_settings(folder);
  settings.digests.clear();
  // An editor's backups, such as `manifest.json~`, may lie about in a working copy.
  std::vector<std::string> names = folder.list();
  std::erase_if(names, [](const std::string& name) { return !is_file_name(name); });
  return std::make_shared<const Contents>(folder.path_of(""), std::move(settings), read_files(folder, names));
}

Contents::Contents(std::string location, Metadata metadata, Files files)
    : location_(std::move(location)),
      metadata_(std::move(metadata)),
      files_(std::move(files)),
      manifest_(parse_manifest(text(manifest_file), location_ + manifest_file)),
      name_(manifest_.id()) {}

const std::string& Contents::text(const std::string& file) const {
  if (const auto found = files_.find(file); found != files_.end()) return found->second;
  require<FileError>(metadata_.digests.empty() || metadata_.digests.contains(file), "{}{} is not listed in {}",
                     location_, file, metadata_file);
  fail<FileError>("{}{} is missing", location_, file);
}

const ShaderTemplate& Contents::shader(const std::string& file) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = templates_.find(file); found != templates_.end()) return found->second;
  const auto read = [&](const std::string& name) { return std::string_view(text(name)); };
  const auto source = std::make_shared<const FlatSource>(file, read);
  const auto locate_line = [source, location = location_](int line) { return location + source->locate(line); };
  jinja::Template parsed(source->text(), locate_line, {.dialect = jinja::Dialect::javascript});
  return templates_.emplace(file, ShaderTemplate{source, std::move(parsed)}).first->second;
}

}  // namespace treadle::package
