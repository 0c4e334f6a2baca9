#include "package/manifest/common_fields.h"

#include <algorithm>

#include "jinja/operators.h"
#include "package/manifest/functions.h"
#include "package/manifest/types.h"

namespace treadle::package {

DType read_dtype(const Field& field) {
  field.choice({"float32", "float16", "int32", "uint32", "int16", "int8", "uint8", "bool", "int64"});
  return *find_dtype(field.text());
}

std::vector<std::pair<std::string, Field>> named_members(const Field& field, size_t most) {
  auto members = field.members(most);
  for (const auto& [name, member] : members)
    member.check(is_identifier(name), "a name must be of letters, digits and underscores");
  return members;
}

std::vector<Formula> read_conditions(const Field& field) {
  const std::vector<Field> items = field.items();
  field.check(!field || !items.empty(), "the list is empty; leave it out");
  return {items.begin(), items.end()};
}

jinja::Object read_tunables(const Field& field) {
  jinja::Object defaults;
  for (const auto& [name, tunable] : named_members(field, most_names)) {
    tunable.allow({"default", "description"});
    const jinja::Value value = tunable["default"].required().value();
    tunable["default"].check(value.is_number() || value.is_string() || value.is_boolean(),
                             "expected a number, a string or a boolean, got {}", value.describe());
    defaults.set(name, jinja::retag_numbers(value));
  }
  return defaults;
}

Derivations read_derivations(const Field& field, const Manifest& manifest) {
  Derivations derivations;
  for (const auto& [name, formula] : named_members(field)) {
    formula.check(!is_reserved_name(name), "'{}' is the name of a function or a namespace", name);
    formula.check(std::ranges::count(manifest.ports, name, &Port::type_variable) == 0, "'{}' is a type variable", name);
    derivations.push_back({name, Formula(formula)});
  }
  return derivations;
}

}  // namespace treadle::package
