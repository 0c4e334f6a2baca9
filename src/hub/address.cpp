#include "hub/address.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace treadle::hub {
namespace {

constexpr std::array<std::string_view, 4> plurals{"models", "datasets", "spaces", "kernels"};

bool is_unreserved(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '-' || letter == '_' || letter == '.';
}

/// Removes the text up to the next slash, and that slash.
std::string_view take_part(std::string_view& path) {
  const std::string_view part = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(part.size() + 1, path.size()));
  return part;
}

std::string with_slashes(std::string revision) {
  for (const char* escape : {"%2F", "%2f"}) {
    for (size_t at = 0; (at = revision.find(escape, at)) != std::string::npos;) revision.replace(at, 3, "/");
  }
  return revision;
}

}  // namespace

std::string_view plural(RepositoryType type) { return plurals.at(static_cast<size_t>(type)); }

std::string to_string(const Repository& repository) {
  const bool is_model = repository.type == RepositoryType::model;
  return formatted("hf://{}{}{}", is_model ? "" : formatted("{}/", plural(repository.type)), repository.id,
                   repository.revision == "main" ? "" : "@" + url_encoded(repository.revision));
}

Address parse_address(std::string_view text) {
  require(is_address(text), "expected hf://OWNER/NAME/FILE, got '{}'", text);
  std::string_view rest = text.substr(5);
  Repository repository;
  std::string_view owner = take_part(rest);
  if (const auto type = std::ranges::find(plurals, owner); type != plurals.end()) {
    repository.type = static_cast<RepositoryType>(type - plurals.begin());
    owner = take_part(rest);
  }
  std::string_view name = take_part(rest);
  if (const size_t at = name.find('@'); at != std::string_view::npos) {
    repository.revision = with_slashes(std::string(name.substr(at + 1)));
    name = name.substr(0, at);
    if (repository.revision == "refs" && (rest.starts_with("pr/") || rest.starts_with("convert/"))) {
      for (int part = 0; part < 2; ++part) repository.revision.append("/").append(take_part(rest));
    }
  }
  require(!owner.empty() && !name.empty(), "expected hf://OWNER/NAME/FILE, got '{}'", text);
  repository.id = formatted("{}/{}", owner, name);
  check_repository(repository);
  return {std::move(repository), std::string(rest)};
}

void check_repository(const Repository& repository) {
  const std::string& id = repository.id;
  // The cache joins owner and name with "--".
  const bool is_plain = std::ranges::all_of(id, [](char letter) { return letter == '/' || is_unreserved(letter); }) &&
                        std::ranges::count(id, '/') <= 1 && id.find("--") == std::string::npos;
  require(is_plain, "a repository is OWNER/NAME, of letters, digits, '.', '_' and single '-', got '{}'", id);
  check_relative_path("repository", id);
  check_relative_path("revision", repository.revision);
}

void check_relative_path(std::string_view what, std::string_view path) {
  bool is_valid = !path.empty() && !path.ends_with('/') &&
                  std::ranges::none_of(path, [](unsigned char letter) { return letter < ' ' || letter == '\\'; });
  for (std::string_view rest = path; is_valid && !rest.empty();) {
    const std::string_view part = take_part(rest);
    is_valid = !part.empty() && part != "." && part != "..";
  }
  require(is_valid, "'{}' is no valid {}: expected names joined by '/', with no '.' or '..' among them", path, what);
}

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string url_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char letter : text) {
    if (is_unreserved(letter) || kept.find(letter) != std::string_view::npos) {
      encoded += letter;
    } else {
      encoded += formatted("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

}  // namespace treadle::hub
