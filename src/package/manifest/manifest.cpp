#include "package/manifest/manifest.h"

#include <algorithm>

#include "base/error.h"
#include "jinja/operators.h"
#include "package/manifest/common_fields.h"
#include "package/manifest/functions.h"
#include "package/manifest/types.h"
#include "package/manifest/variant_reader.h"

namespace treadle::package {
namespace {

constexpr size_t most_manifest_bytes = 4 << 20;

jinja::Value without_comments(const jinja::Value& value) {
  if (value.is_list()) {
    jinja::List items;
    for (const jinja::Value& item : value.list()) items.push_back(without_comments(item));
    return items;
  }
  if (!value.is_object()) return value;
  jinja::Object members;
  for (const auto& [key, member] : value.object()) {
    if (key.string() != "$comment" || !member.is_string()) members.set(key, without_comments(member));
  }
  return members;
}

Port read_port(const std::string& name, const Field& field, const Manifest& manifest) {
  field.allow({"dtype", "onnx", "rank", "shape", "optional", "storage", "narrowing", "layout", "description"});
  Port port{.name = name, .is_optional = field["optional"].flag()};
  std::vector<DType> allowed;
  if (const Field dtype = field["dtype"]) {
    port.dtype = find_dtype(dtype.identifier());
    dtype.check(port.dtype || !is_reserved_name(dtype.text()), "'{}' is the name of a function or a namespace",
                dtype.text());
    if (port.dtype) allowed = {*port.dtype};
    if (!port.dtype) port.type_variable = dtype.text();
    if (manifest.type_constraints.contains(port.type_variable))
      allowed = manifest.type_constraints.at(port.type_variable);
  }
  if (field["shape"]) port.shape.emplace(field["shape"]);
  if (const Field storage = field["storage"]) {
    port.storage = storage.choice({"int32", "uint32"}) == 0 ? DType::i32 : DType::u32;
    storage.check(allowed == std::vector{DType::i64}, "only a port that allows just int64 can have it");
  }
  if (field["narrowing"]) port.narrowing = static_cast<Narrowing>(field["narrowing"].choice({"checked", "saturating"}));
  if (const Field layout = field["layout"]) {
    port.is_packed = layout.choice({"packed"}) == 0;
    layout.check(allowed == std::vector{DType::u8}, "only a port that allows just uint8 can have it");
  }
  return port;
}

void read_ports(const Field& root, Manifest& manifest) {
  for (const auto& [name, field] : named_members(root["inputs"].required(), most_names)) {
    manifest.ports.emplace_back(read_port(name, field, manifest)).is_input = true;
    manifest.inputs.push_back(name);
    field.check(!field["storage"] || field["narrowing"], "an input with `storage` needs `narrowing`");
  }
  for (const auto& [name, field] : named_members(root["outputs"].required(), most_names)) {
    Port port = read_port(name, field, manifest);
    field.check(!port.is_packed, "only an input can be packed");
    manifest.outputs.push_back(name);
    const auto input = std::ranges::find(manifest.ports, name, &Port::name);
    if (input == manifest.ports.end()) {
      manifest.ports.emplace_back(std::move(port)).is_output = true;
      continue;
    }
    field.check(
        input->dtype == port.dtype && input->type_variable == port.type_variable && input->storage == port.storage,
        "it must have the `dtype` and `storage` of the input that it updates");
    input->is_output = true;
  }
}

jinja::List read_allowed_values(const Field& field) {
  jinja::List values;
  for (const Field& item : field.items()) values.push_back(item.value());
  return values;
}

void read_arguments(const Field& arguments, Manifest& manifest) {
  for (const auto& [name, field] : named_members(arguments)) {
    field.allow({"kind", "required", "oneOf", "onnx", "description"});
    field.check(manifest.find_port(name) == nullptr, "a port has that name");
    const auto kind = static_cast<ScalarKind>(field["kind"].choice({"u32", "i32", "f32", "bool", "string"}));
    field["oneOf"].check(!field["oneOf"] || kind == ScalarKind::string, "only a string can have it");
    manifest.arguments[name] = {kind, field["required"].flag(true), read_allowed_values(field["oneOf"]),
                                field["onnx"].text_or(name)};
  }
}

void read_attributes(const Field& root, Manifest& manifest) {
  for (const auto& [name, field] : named_members(root["attributes"])) {
    field.allow({"default", "description"});
    manifest.attributes[name].fallback = jinja::retag_numbers(field["default"].value());
  }
  for (const auto& [name, field] : named_members(root["attributeConstraints"])) {
    field.allow({"required", "values", "description"});
    field.check(manifest.attributes.contains(name), "there is no such attribute");
    AttributeDefinition& attribute = manifest.attributes[name];
    attribute.is_required = field["required"].flag();
    attribute.allowed = read_allowed_values(field["values"]);
    field.check(!attribute.is_required || attribute.fallback.is_undefined(),
                "a required attribute cannot have a default");
  }
}

std::string read_dotted_name(const Field& field) {
  std::string plain = field.text();
  std::ranges::replace_if(plain, [](char letter) { return letter == '.' || letter == '-'; }, '_');
  field.check(is_identifier(plain), "expected letters, digits, '_', '-' and '.', got {}", field.value().describe());
  return field.text();
}

}  // namespace

const Port* Manifest::find_port(std::string_view port) const {
  const auto found = std::ranges::find(ports, port, &Port::name);
  return found != ports.end() ? &*found : nullptr;
}

std::vector<const Variant*> Manifest::ranked_variants() const {
  std::vector<const Variant*> ranked;
  for (const Variant& variant : variants) ranked.push_back(&variant);
  std::ranges::stable_sort(ranked, std::greater(), &Variant::priority);
  return ranked;
}

Manifest parse_manifest(std::string_view text, const std::string& file) {
  require<FileError>(text.size() <= most_manifest_bytes, "{} is over the limit of {}", file,
                     format_bytes(most_manifest_bytes));
  const Field written = Field::parse(text, file);
  const Field root(without_comments(written.value()), written.path());
  root.allow({"domain", "name", "sinceVersion", "inputs", "outputs", "args", "attributes", "attributeConstraints",
              "typeConstraints", "tunables", "derive", "when", "requires", "bindings", "variants", "conformance",
              "description", "$schema", "onnx"});
  Manifest manifest{.domain = root["domain"] ? read_dotted_name(root["domain"]) : "ai.onnx",
                    .name = read_dotted_name(root["name"]),
                    .tunables = read_tunables(root["tunables"]),
                    .when = read_conditions(root["when"]),
                    .requirements = Requirements(root["requires"])};
  if (root["sinceVersion"]) manifest.since_version = root["sinceVersion"].integer(0);
  for (const auto& [variable, field] : named_members(root["typeConstraints"])) {
    for (const Field& dtype : field.items(most_names)) manifest.type_constraints[variable].push_back(read_dtype(dtype));
    field.check(manifest.type_constraints.contains(variable), "it needs a type");
  }
  read_ports(root, manifest);
  read_arguments(root["args"], manifest);
  read_attributes(root, manifest);
  manifest.derive = read_derivations(root["derive"], manifest);
  manifest.variants = read_variants(root, manifest);
  return manifest;
}

}  // namespace treadle::package
