#include "package/call/shader_errors.h"

#include <charconv>

#include "base/error.h"
#include "jinja/strings.h"

namespace treadle::package {

std::string describe_shader_error(const Contents& contents, const Plan::Shader& shader, std::string_view report) {
  // The compiler places each fault with "┌─ NAME:LINE:COLUMN", and quotes lines as "LINE │ TEXT".
  const auto origin_of = [&](std::string_view digits) {
    size_t line = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), line);
    const bool is_known = line >= 1 && line <= shader.lines.size() && shader.lines[line - 1] != 0;
    return is_known ? contents.locate(*shader.origin, shader.lines[line - 1]) : std::string();
  };
  std::string place;
  std::string text;
  for (std::string_view line : jinja::split(report, "\n")) {
    const std::string_view content = jinja::strip(line);
    if (content.empty() || content == "│" || content == "Validation Error" || content == "Caused by:" ||
        content.starts_with("In wgpu"))
      continue;
    const auto parts = jinja::split(content, ":");
    if (content.starts_with("┌─") && parts.size() >= 3) {
      if (place.empty()) place = origin_of(parts[parts.size() - 2]);
      continue;
    }
    text.append("\n  ").append(line);
    const std::string origin = content.find("│") != std::string_view::npos ? origin_of(content) : "";
    if (origin.empty()) continue;
    text += formatted("  // {}", origin.substr(origin.rfind('/') + 1));
    // A marked line is more to the point than the function around it, which is quoted first.
    const std::string_view after =
        report.substr(std::min<size_t>(line.data() + line.size() + 1 - report.data(), report.size()));
    const std::string_view marks = after.substr(0, after.find('\n'));
    if (jinja::strip(marks).starts_with("│") && marks.find('^') != std::string_view::npos &&
        marks.find("╰") == std::string_view::npos)
      place = origin;
  }
  if (place.empty()) place = shader.pass->path + ": " + shader.pass->shader;
  return formatted("{}: the shader of the pass '{}' does not compile:{}", place, shader.pass->id, text);
}

}  // namespace treadle::package
