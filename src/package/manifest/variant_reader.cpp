#include "package/manifest/variant_reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "jinja/strings.h"
#include "package/files/folder.h"
#include "package/manifest/common_fields.h"
#include "package/manifest/families.h"

namespace treadle::package {
namespace {

bool is_reference(const jinja::Value& value) {
  return value.is_string() && value.string().starts_with('$') && is_identifier(value.string().substr(1));
}

std::shared_ptr<const std::vector<UniformField>> read_uniform_fields(const Field& list) {
  std::vector<UniformField> fields;
  for (const Field& field : list.items(4 * most_names)) {
    field.allow({"name", "type", "value", "default", "required", "internal", "description"});
    const std::string name = field["name"].identifier();
    field["name"].check(std::ranges::count(fields, name, &UniformField::name) == 0, "'{}' is in the struct twice",
                        name);
    fields.push_back({.name = name,
                      .kind = static_cast<ScalarKind>(field["type"].choice({"u32", "i32", "f32"})),
                      .value = field["value"] ? std::optional<Formula>(field["value"]) : std::nullopt,
                      .fallback = field["default"]               ? field["default"].value()
                                  : field["required"].flag(true) ? jinja::Value()
                                                                 : jinja::Value(0),
                      .path = field.path()});
  }
  list.check(!fields.empty(), "a struct needs a field");
  return std::make_shared<const std::vector<UniformField>>(std::move(fields));
}

/// A binding, as far as it can be read without knowing the variant.
struct BindingEntry {
  Binding binding;
  bool has_access = false;
};

BindingEntry read_binding_entry(const Field& field, const std::string& handle) {
  field.allow({"name", "arg", "scratch", "buffer", "elementType", "length", "struct", "structName"});
  field.check(!field["arg"] || !field["scratch"], "it has both `arg` and `scratch`");
  const Field target = field["arg"] ? field["arg"] : field["scratch"];
  Binding binding{.name = field["name"]     ? field["name"].identifier()
                          : !handle.empty() ? handle
                                            : (target ? target : field["name"]).identifier(),
                  .path = field.path()};
  if (field["buffer"])
    binding.access = static_cast<Access>(field["buffer"].choice({"storage", "read-only-storage", "uniform"}));
  if (field["struct"]) {
    field.check(!target && (!field["buffer"] || binding.access == Access::uniform), "only a uniform has a `struct`");
    binding.access = Access::uniform;
    binding.struct_name = field["structName"] ? field["structName"].identifier() : "Params";
    binding.fields = read_uniform_fields(field["struct"]);
    return {binding, true};
  }
  field.check(binding.access != Access::uniform, "a uniform needs a `struct`");
  binding.buffer = target ? target.identifier() : binding.name;
  if (const Field type = field["elementType"]) {
    type.check(is_reference(type.value()) || is_type_spelling(type.text()), "expected a WGSL type or $name, got {}",
               type.value().describe());
    binding.element_type = type.text();
  }
  if (const Field length = field["length"])
    binding.length = is_reference(length.value()) ? length.value() : length.integer(1);
  return {binding, static_cast<bool>(field["buffer"])};
}

void read_dispatch(const Field& field, Pass& pass) {
  field.required().allow({"x", "y", "z", "workgroups", "threads", "workgroupSize"});
  if (field["workgroups"]) {
    field.allow({"workgroups"});
    pass.grid = Pass::Grid::workgroups;
    pass.sizes[0].emplace(field["workgroups"]);
  } else if (field["threads"]) {
    field.allow({"threads", "workgroupSize"});
    pass.grid = Pass::Grid::threads;
    pass.sizes[0].emplace(field["threads"]);
    pass.sizes[1].emplace(field["workgroupSize"]);
  } else {
    field.allow({"x", "y", "z"});
    field["x"].required();
    for (size_t axis = 0; axis < 3; ++axis) {
      if (const Field size = field[std::string(1, "xyz"[axis])]) pass.sizes[axis].emplace(size);
    }
  }
}

class VariantReader {
 public:
  VariantReader(const Field& root, const Manifest& manifest) : manifest_(manifest) {
    for (const auto& [handle, field] : named_members(root["bindings"]))
      handles_[handle] = read_binding_entry(field, handle);
  }

  Variant read(const Field& field, size_t position) {
    field.allow({"id", "priority", "when", "demoteWhen", "supersededBy", "requires", "tunables", "derive",
                 "description", "intermediates", "passes"});
    variant_ = {.id = field["id"].text_or(formatted("variant_{}", position)),
                .priority = field["priority"].number_or(0),
                .when = read_conditions(field["when"]),
                .demote_when = read_conditions(field["demoteWhen"]),
                .requirements = Requirements(field["requires"]),
                .tunables = read_tunables(field["tunables"]),
                .derive = read_derivations(field["derive"], manifest_)};
    field["id"].check(!variant_.id.empty() && variant_.id[0] != '_' && is_identifier("v" + variant_.id),
                      "an id is letters, digits and '_', and does not start with '_'");
    for (const Field& other : field["supersededBy"].items(most_names)) variant_.superseded_by.push_back(other.text());
    for (const Field& intermediate : field["intermediates"].items(most_names)) add_intermediate(intermediate);
    variant_.passes = read_passes(field["passes"]);
    return std::move(variant_);
  }

 private:
  bool is_intermediate(const std::string& name) const {
    return std::ranges::count(variant_.intermediates, name, &Intermediate::id) != 0;
  }

  void add_intermediate(const Field& field) {
    field.allow({"id", "dtype", "shape", "zeroInit", "description"});
    const std::string id = field["id"].identifier();
    field["id"].check(manifest_.find_port(id) == nullptr && !is_intermediate(id), "the name '{}' is taken", id);
    const DType dtype = read_dtype(field["dtype"]);
    field["dtype"].check(dtype != DType::i64, "an intermediate cannot be int64");
    variant_.intermediates.push_back({id, dtype, Formula(field["shape"]), field["zeroInit"].flag()});
  }

  std::vector<Pass> read_passes(const Field& list) {
    std::vector<Pass> passes;
    for (const Field& field : list.required().items()) {
      Pass pass{.id = jinja::excerpt(field["id"].text_or(formatted("pass_{}", passes.size()))), .path = field.path()};
      if (field["repeat"]) {
        read_group(field, pass);
      } else {
        read_single(field, pass);
      }
      passes.push_back(std::move(pass));
    }
    list.check(!passes.empty(), "it needs a pass");
    return passes;
  }

  void read_group(const Field& field, Pass& group) {
    field.allow({"id", "repeat", "passes", "description"});
    field["repeat"].allow({"count", "index"});
    group.count.emplace(field["repeat"]["count"]);
    group.index = field["repeat"]["index"] ? field["repeat"]["index"].identifier() : "index";
    group.passes = read_passes(field["passes"]);
  }

  void read_single(const Field& field, Pass& pass) {
    field.allow({"id", "name", "shader", "derive", "bindings", "dispatch", "viewAlias", "submitAfter",
                 "subgroupCollectivesWidth", "profile", "description"});
    pass.label = jinja::excerpt(field["name"].text_or(manifest_.name + "." + pass.id));
    pass.shader = field["shader"].text();
    with_context(field["shader"].path(), [&] { check_file_name(pass.shader); });
    variant_.shaders.insert(pass.shader);
    pass.derive = read_derivations(field["derive"], manifest_);
    for (const Field& binding : field["bindings"].required().items(most_names)) add_binding(binding, pass);
    const auto uniforms = std::ranges::count(pass.bindings, Access::uniform, &Binding::access);
    variant_.requirements.raise_limit("maxUniformBuffersPerShaderStage", uniforms);
    variant_.requirements.raise_limit("maxStorageBuffersPerShaderStage", std::ssize(pass.bindings) - uniforms);
    read_dispatch(field["dispatch"], pass);
    for (const Field& pair : field["viewAlias"].items(most_names))
      pass.aliases.emplace_back(binding_position(pair["input"], pass), binding_position(pair["output"], pass));
    field["submitAfter"].flag();
    if (const Field width = field["subgroupCollectivesWidth"]; width.value().is_string()) {
      width.choice({"portable"});
    } else if (width) {
      width.check(is_power_of_two(width.integer(4, 128)), "expected a power of two");
    }
  }

  static size_t binding_position(const Field& name, const Pass& pass) {
    const auto found = std::ranges::find(pass.bindings, name.identifier(), &Binding::name);
    name.check(found != pass.bindings.end(), "the pass has no binding '{}'", name.text());
    return found - pass.bindings.begin();
  }

  BindingEntry entry_for(const Field& field) const {
    if (!field.value().is_string()) return read_binding_entry(field, "");
    const auto handle = handles_.find(field.identifier());
    if (handle != handles_.end()) return handle->second;
    return {{.name = field.text(), .buffer = field.text(), .path = field.path()}};
  }

  void add_binding(const Field& field, Pass& pass) const {
    auto [binding, has_access] = entry_for(field);
    field.check(std::ranges::count(pass.bindings, binding.name, &Binding::name) == 0,
                "the pass binds the name '{}' twice", binding.name);
    if (binding.access != Access::uniform) {
      const Port* port = manifest_.find_port(binding.buffer);
      field.check(port != nullptr || is_intermediate(binding.buffer),
                  "'{}' is neither a port nor an intermediate of this variant", binding.buffer);
      if (!has_access) binding.access = port == nullptr || port->is_output ? Access::read_write : Access::read;
    }
    pass.bindings.push_back(std::move(binding));
  }

  const Manifest& manifest_;
  std::map<std::string, BindingEntry> handles_;
  Variant variant_;
};

}  // namespace

std::vector<Variant> read_variants(const Field& root, const Manifest& manifest) {
  VariantReader reader(root, manifest);
  const std::vector<Field> fields = expand_families(root["variants"].required());
  root["variants"].check(!fields.empty(), "it needs a variant");
  std::vector<Variant> variants;
  std::map<std::string, size_t> positions;
  for (const Field& field : fields) {
    const Variant& variant = variants.emplace_back(reader.read(field, variants.size()));
    field["id"].check(positions.emplace(variant.id, variants.size() - 1).second, "'{}' is the id of an earlier variant",
                      variant.id);
  }
  for (size_t i = 0; i < variants.size(); ++i) {
    for (const std::string& id : variants[i].superseded_by) {
      const auto other = positions.find(id);
      const bool ranks_higher =
          other != positions.end() &&
          std::pair(-variants[other->second].priority, other->second) < std::pair(-variants[i].priority, i);
      fields[i]["supersededBy"].check(ranks_higher, "'{}' is not a variant that ranks higher", jinja::excerpt(id));
    }
  }
  return variants;
}

bool is_type_spelling(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(
      name, [](char letter) { return letter == '<' || letter == '>' || letter == ',' || letter == ' '; }, '_');
  return is_identifier(name) && std::ranges::count(text, '<') == std::ranges::count(text, '>');
}

}  // namespace treadle::package
