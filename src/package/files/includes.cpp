#include "package/files/includes.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "jinja/strings.h"
#include "package/files/folder.h"

namespace treadle::package {
namespace {

constexpr size_t most_template_bytes = 8 << 20;
/// So that empty files count too.
constexpr size_t bytes_an_include = 1024;
constexpr size_t max_include_depth = 32;

struct IncludeTag {
  std::string_view path;
  size_t size;
};

/// Reads `{% include "path" %}` at the start of `text`.
std::optional<IncludeTag> read_include(std::string_view text) {
  std::string_view rest = text;
  const auto accept = [&](std::string_view part) {
    if (!rest.starts_with(part)) return false;
    rest = jinja::strip(rest.substr(part.size()), jinja::Ends::left);
    return true;
  };
  if ((!accept("{%-") && !accept("{%")) || !accept("include")) return std::nullopt;
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return std::nullopt;
  const std::string_view quoted = rest.substr(0, rest.substr(0, 1024).find(rest[0], 1) + 1);
  if (quoted.empty()) return std::nullopt;
  accept(quoted);
  accept("-");
  if (!rest.starts_with("%}")) return std::nullopt;
  return IncludeTag{quoted.substr(1, quoted.size() - 2), text.size() - rest.size() + 2};
}

std::string resolve_include(std::string_view path, const std::string& including) {
  const std::filesystem::path base = path.starts_with('.') ? std::filesystem::path(including).parent_path() : "";
  std::string name = (base / path).lexically_normal().generic_string();
  check_file_name(name);
  return name;
}

}  // namespace

FlatSource::FlatSource(const std::string& name, Reader read) {
  std::vector<std::string> open_files;
  expand(name, read, open_files);
}

void FlatSource::expand(const std::string& name, Reader read, std::vector<std::string>& open_files) {
  const bool is_cycle = std::ranges::count(open_files, name) != 0;
  open_files.push_back(name);
  require<FileError>(!is_cycle, "the includes form a cycle: {}", join(open_files, " -> "));
  require<FileError>(open_files.size() <= max_include_depth, "includes nest more than {} deep", max_include_depth);
  const std::string_view bytes = read(name);
  bytes_read_ += bytes.size() + bytes_an_include;
  require<FileError>(bytes_read_ <= most_template_bytes, "with its includes, {} is over the limit of {}", open_files[0],
                     format_bytes(most_template_bytes));
  require<FileError>(!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF"), "{} is UTF-16; save it as UTF-8",
                     name);
  files_.insert(name);

  const std::string lines = jinja::normalize_lines(bytes);
  std::string_view rest = lines;
  int line = 1;
  for (size_t at = 0; (at = rest.find("{%", at)) != std::string_view::npos;) {
    const auto tag = read_include(rest.substr(at));
    if (!tag) {
      at += 2;
      continue;
    }
    append(rest.substr(0, at), name, line);
    with_context(formatted("{}:{}", name, line), [&] { expand(resolve_include(tag->path, name), read, open_files); });
    line += static_cast<int>(std::ranges::count(rest.substr(at, tag->size), '\n'));
    rest.remove_prefix(at + tag->size);
    at = 0;
  }
  append(rest, name, line);
  open_files.pop_back();
}

void FlatSource::append(std::string_view piece, const std::string& file, int& line_in_file) {
  // A line that two files share belongs to the later one, unless that only ends it.
  const int skipped = piece.starts_with('\n') && !text_.empty() && !text_.ends_with('\n') ? 1 : 0;
  if (!piece.empty() || stretches_.empty()) {
    while (!stretches_.empty() && stretches_.back().first_line >= line_ + skipped) stretches_.pop_back();
    stretches_.push_back({line_ + skipped, file, line_in_file + skipped});
  }
  const auto count = static_cast<int>(std::ranges::count(piece, '\n'));
  line_ += count;
  line_in_file += count;
  text_ += piece;
}

std::string FlatSource::locate(int line) const {
  const Stretch& stretch =
      *std::prev(std::ranges::upper_bound(stretches_, std::max(line, 1), {}, &Stretch::first_line));
  return formatted("{}:{}", stretch.file, stretch.line_in_file + std::max(line, 1) - stretch.first_line);
}

}  // namespace treadle::package
