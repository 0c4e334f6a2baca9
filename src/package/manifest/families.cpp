#include "package/manifest/families.h"

#include "base/error.h"
#include "jinja/runtime.h"
#include "jinja/text.h"

namespace treadle::package {
namespace {

constexpr size_t most_variants = 2048;

/// Copies a variant, with one case's values for its `{key}` placeholders.
class Substitution {
 public:
  Substitution(jinja::Runtime& runtime, const Field& values) : runtime_(runtime), values_(values) {}

  jinja::Value apply(const jinja::Value& pattern) {
    if (pattern.is_string())
      return is_placeholder(pattern) ? value_of(key_at(pattern.string())) : fill_in(pattern.string());
    if (pattern.is_list()) {
      jinja::List items;
      for (const jinja::Value& item : pattern.list()) {
        const jinja::Value result = apply(item);
        const bool is_spliced = is_placeholder(item) && result.is_list();
        for (const jinja::Value& part : is_spliced ? result.list() : jinja::List(1, result)) items.push_back(part);
      }
      return runtime_.admit(std::move(items));
    }
    if (!pattern.is_object()) return pattern;
    jinja::Object members;
    for (const auto& [key, member] : pattern.object()) {
      const jinja::Value result = apply(member);
      if (!is_placeholder(member) || !result.is_none()) members.set(fill_in(key.string()), result);
    }
    return runtime_.admit(std::move(members));
  }

 private:
  /// Of the placeholder that `text` starts with; empty if there is none.
  static std::string_view key_at(std::string_view text) {
    const size_t end = text.starts_with('{') ? text.find_first_of("{}", 1) : std::string_view::npos;
    if (end == std::string_view::npos || text[end] != '}' || !is_identifier(text.substr(1, end - 1))) return {};
    return text.substr(1, end - 1);
  }

  static bool is_placeholder(const jinja::Value& value) {
    return value.is_string() && value.string().size() > 2 && key_at(value.string()).size() + 2 == value.string().size();
  }

  jinja::Value value_of(std::string_view key) {
    jinja::Value value = values_[key].required().value();
    runtime_.spend(value.weight());
    return value;
  }

  jinja::Value fill_in(std::string_view text) {
    runtime_.spend(std::ssize(text));
    std::string filled;
    while (!text.empty()) {
      const std::string_view key = key_at(text);
      filled += key.empty() ? std::string(1, text[0]) : to_joined_text(runtime_, value_of(key));
      text.remove_prefix(key.empty() ? 1 : key.size() + 2);
    }
    return filled;
  }

  jinja::Runtime& runtime_;
  const Field& values_;
};

}  // namespace

std::vector<Field> expand_families(const Field& variants) {
  jinja::Runtime runtime;
  runtime.dialect = jinja::Dialect::javascript;
  std::vector<Field> expanded;
  for (const Field& member : variants.items(most_variants)) {
    if (!member["variants"]) {
      expanded.push_back(member);
      continue;
    }
    require<Unsupported>(!member["axes"], "{}: Treadle takes families with `cases` only", member["axes"].path());
    member.allow({"cases", "variants", "description"});
    const std::vector<Field> patterns = member["variants"].items(most_variants);
    for (const Field& values : member["cases"].required().items(most_variants)) {
      for (const Field& pattern : patterns) {
        const auto substitute = [&] { return Substitution(runtime, values).apply(pattern.value()); };
        expanded.emplace_back(with_context(pattern.path(), substitute), pattern.path());
        variants.check(expanded.size() <= most_variants, "its families make over {} variants", most_variants);
      }
    }
  }
  return expanded;
}

}  // namespace treadle::package
