#include "package/remote.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "hub/snapshot.h"
#include "jinja/strings.h"
#include "package/files/new_folder.h"
#include "treadle/package_tools.h"

namespace treadle::package {
namespace {

constexpr std::string_view trusted_owner = "webgpu-kernels";

hub::Repository repository_of(const std::string& source, const PackageOptions& options) {
  hub::Repository repository{source, hub::RepositoryType::kernel, ""};
  if (hub::is_address(source)) {
    const hub::Address address = hub::parse_address(source);
    require(address.repository.type == repository.type && address.file.empty(),
            "a package's address is hf://kernels/OWNER/NAME[@REVISION], got {}", source);
    repository.id = address.repository.id;
    if (source.find('@') != std::string::npos) repository.revision = address.repository.revision;
  }
  if (!options.revision.empty()) repository.revision = options.revision;
  if (repository.revision.empty() && options.version) repository.revision = formatted("v{}", *options.version);
  require<FileError>(!repository.revision.empty(),
                     "{} is not a folder; for a package on the Hub, give a version (--version 1) or a revision",
                     source);
  hub::check_repository(repository);
  const std::string owner = repository.id.substr(0, repository.id.find('/'));
  require(owner == trusted_owner || options.trust_remote_code,
          "{} would run shaders by '{}' on your GPU, and only '{}' is trusted unasked; if you trust them, pass "
          "--trust-remote-code (in a program, trust_remote_code)",
          repository.id, owner, trusted_owner);
  return repository;
}

/// A wrong file leaves the cache, or it would answer for the Hub from then on.
void check_or_evict(const std::string& path, const std::string& address, const std::string& digest) {
  try {
    check_digest(address, map_file(path).view, digest);
  } catch (const FileError&) {
    std::error_code ignored;
    std::filesystem::remove(std::filesystem::canonical(path, ignored), ignored);
    std::filesystem::remove(path, ignored);
    throw;
  }
}

}  // namespace

bool is_remote(const std::string& source) {
  std::error_code ignored;
  return hub::is_address(source) || (std::ranges::count(source, '/') == 1 && is_file_name(source) &&
                                     !source.starts_with('.') && !std::filesystem::exists(source, ignored));
}

std::string fetch_package(const std::string& source, const PackageOptions& options) {
  const hub::Repository repository = repository_of(source, options);
  const auto limit_size = [&](const std::string& file, int64_t received, std::optional<int64_t> size) {
    require<FileError>(std::max(received, size.value_or(0)) <= most_file_bytes,
                       "it is over the limit of {} for a package's file", format_bytes(most_file_bytes));
    if (options.on_download) options.on_download(file, received, size);
  };
  hub::Snapshot snapshot(repository, hub::Settings::from_environment(), limit_size);
  const auto in_build = [](std::string_view file) { return formatted("{}/{}", build_folder, file); };
  const auto address_of = [&](std::string_view file) { return formatted("{}/{}", repository, in_build(file)); };

  const Metadata metadata =
      parse_metadata(map_file(snapshot.fetch(in_build(metadata_file))).view, address_of(metadata_file));
  require<FileError>(repository.id.ends_with("/" + metadata.name), "{} holds the operator '{}', which is not its name",
                     repository, jinja::excerpt(metadata.name));
  for (const auto& [file, digest] : metadata.digests) {
    const bool is_check = file == "test.json" || file == "bench.json";
    if (!is_check || options.with_checks) check_or_evict(snapshot.fetch(in_build(file)), address_of(file), digest);
  }
  return snapshot.folder();
}

}  // namespace treadle::package

std::string treadle::pull_package(const std::string& source, const PackageOptions& options,
                                  const std::string& destination) {
  using namespace package;
  require(hub::is_address(source) || std::ranges::count(source, '/') == 1, "expected OWNER/NAME on the Hub, got '{}'",
          source);
  PackageOptions whole = options;
  whole.with_checks = true;
  const std::string cached = fetch_package(source, whole);
  const Folder folder(cached);
  const auto contents = Contents::open_sealed(folder);
  if (destination.empty()) return cached;
  Files files{{formatted("{}/{}", build_folder, metadata_file), folder.read(metadata_file).value_or("")}};
  for (const auto& [name, bytes] : contents->files()) files[formatted("{}/{}", build_folder, name)] = bytes;
  write_new_folder(destination, files);
  return destination;
}
