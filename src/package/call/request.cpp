#include "package/call/request.h"

#include "base/error.h"
#include "jinja/json.h"
#include "jinja/operators.h"
#include "jinja/strings.h"

namespace treadle::package {
namespace {

jinja::Object to_object(const PackageValues& values) {
  jinja::Object members;
  for (const auto& [name, value] : values) members.set(name, to_jinja(value));
  return members;
}

}  // namespace

Request::Request(PortTypes inputs, const PackageCall& call)
    : inputs(std::move(inputs)),
      outputs(call.outputs),
      attributes(to_object(call.attributes)),
      arguments(to_object(call.arguments)),
      tunables(to_object(call.tunables)),
      variant(call.variant) {}

jinja::Value to_jinja(const PackageValue& value) {
  return std::visit(
      []<class T>(const T& content) -> jinja::Value {
        if constexpr (std::same_as<T, PackageValue::List>) {
          jinja::List items;
          for (const PackageValue& item : content) items.push_back(to_jinja(item));
          return items;
        } else {
          return jinja::retag_numbers(content);
        }
      },
      value.content);
}

PackageValue from_jinja(const jinja::Value& value) {
  if (value.is_boolean()) return value.boolean();
  if (value.is_integer()) return value.integer();
  if (value.is_real()) return value.number();
  if (value.is_string()) return value.string();
  if (!value.is_list()) value.refuse("a number, a string, a boolean or a list");
  PackageValue::List items;
  for (const jinja::Value& item : value.list()) items.push_back(from_jinja(item));
  return items;
}

}  // namespace treadle::package

treadle::PackageValue treadle::PackageValue::parse(std::string_view text) {
  try {
    return package::from_jinja(jinja::parse_json(text));
  } catch (const FileError&) {
    if (text.starts_with('[') && text.ends_with(']')) {
      text = text.substr(1, text.size() - 2);
    } else if (text.find(',') == std::string_view::npos) {
      return std::string(text);
    }
  }
  require(text.find('[') == std::string_view::npos, "'{}' is not a list", jinja::excerpt(text));
  List items;
  for (const std::string_view item : jinja::split(text, ",")) {
    if (!item.empty()) items.push_back(parse(jinja::strip(item)));
  }
  return items;
}

std::string treadle::PackageValue::to_json() const { return jinja::to_json(package::to_jinja(*this)); }
