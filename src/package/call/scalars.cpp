#include "package/call/scalars.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "jinja/json.h"
#include "jinja/strings.h"

namespace treadle::package {
namespace {

void check_allowed(const jinja::Value& value, const jinja::List& allowed) {
  const auto matches = [&](const jinja::Value& choice) {
    if (value.is_number() && choice.is_number())
      return static_cast<float>(value.number()) == static_cast<float>(choice.number());
    return jinja::to_json(value) == jinja::to_json(choice);
  };
  if (!allowed.empty() && std::ranges::none_of(allowed, matches))
    value.refuse("one of " + jinja::excerpt(jinja::to_json(allowed), 400));
}

template <class Definitions>
void check_declared(std::string_view what, const jinja::Object& given, const Definitions& definitions) {
  for (const auto& [name, value] : given) {
    if (definitions.contains(name.string())) continue;
    std::vector<std::string> names;
    for (const auto& definition : definitions) names.push_back(definition.first);
    fail("there is no {} '{}', only {}", what, jinja::excerpt(name.string()), names);
  }
}

}  // namespace

jinja::Object resolve_attributes(const Manifest& manifest, const jinja::Object& given) {
  check_declared("attribute", given, manifest.attributes);
  jinja::Object attributes;
  for (const auto& [name, definition] : manifest.attributes) {
    const jinja::Value& value = given.contains(name) ? given[name] : definition.fallback;
    require(!value.is_undefined() || !definition.is_required, "the attribute '{}' is required", name);
    if (value.is_undefined()) continue;
    with_context(formatted("the attribute '{}'", name),
                 [&, &allowed = definition.allowed] { check_allowed(value, allowed); });
    attributes.set(name, value);
  }
  return attributes;
}

void check_arguments(const Manifest& manifest, const jinja::Object& given) {
  check_declared("argument", given, manifest.arguments);
  for (const auto& [name, definition] : manifest.arguments) {
    const jinja::Value& value = given[name];
    require(!value.is_undefined() || !definition.is_required, "the argument '{}' is required", name);
    if (value.is_undefined()) continue;
    with_context(formatted("the argument '{}'", name), [&, &argument = definition] {
      if (argument.kind == ScalarKind::boolean) {
        value.boolean();
      } else if (argument.kind == ScalarKind::string) {
        check_allowed(value.string(), argument.allowed);
      } else {
        encode_scalar(argument.kind, value);
      }
    });
  }
}

jinja::Object resolve_tunables(const Manifest& manifest, const Variant* variant, const jinja::Object& given) {
  jinja::Object tunables = manifest.tunables;
  if (variant != nullptr) {
    for (const auto& [name, value] : variant->tunables) tunables.set(name, value);
  }
  for (const auto& [name, value] : given) {
    const auto declares = [&key = name.string()](const Variant& other) { return other.tunables.contains(key); };
    if (!tunables.contains(name.string()) && std::ranges::none_of(manifest.variants, declares))
      fail("there is no tunable '{}', only {}", jinja::excerpt(name.string()),
           jinja::to_json(manifest.tunables.keys()));
    tunables.set(name, value);
  }
  return tunables;
}

uint32_t encode_scalar(ScalarKind kind, const jinja::Value& value) {
  if (!value.is_number() || std::isnan(value.number())) value.refuse("a number");
  if (kind == ScalarKind::f32) return std::bit_cast<uint32_t>(static_cast<float>(value.number()));
  const bool fits =
      kind == ScalarKind::u32 ? std::in_range<uint32_t>(value.integer()) : std::in_range<int32_t>(value.integer());
  require(fits, "{} does not fit in {}", value.integer(), kind == ScalarKind::u32 ? "a u32" : "an i32");
  return static_cast<uint32_t>(value.integer());
}

}  // namespace treadle::package
