#include "package/export/manifest.h"

#include <algorithm>

#include "ir/legalize/fold_grid.h"
#include "package/export/schedule.h"

namespace treadle::exporter {
namespace {

/// WebGPU does not tell the compute units. This is what the built-in kernels take a discrete GPU to have.
constexpr int assumed_compute_units = 96;
const ir::Capabilities minimal_device{.compute_units = assumed_compute_units};
const ir::Capabilities large_device{.compute_units = assumed_compute_units,
                                    .max_workgroup_size = 1024,
                                    .max_shared_bytes = 49152,
                                    .subgroup_width = 32};

/// Metal writes the whole vector. NVIDIA's GPUs run under Vulkan and Direct3D alone, which do not.
constexpr const char* can_store_components = "device.adapterInfo.vendor == 'nvidia'";

bool stores_components(const Schedule& schedule) {
  return std::ranges::any_of(schedule.passes, [](const auto& pass) { return pass.shader.stores_components; });
}

/// What the schedule needs beyond WebGPU's defaults.
Json::Members requirements_of(const Schedule& schedule) {
  int invocations = 0;
  int64_t shared_bytes = 0;
  bool uses_subgroups = false;
  for (const Schedule::Pass& pass : schedule.passes) {
    invocations = std::max(invocations, pass.shader.workgroup_size);
    shared_bytes = std::max(shared_bytes, pass.shader.shared_bytes);
    uses_subgroups |= pass.shader.uses_subgroups;
  }
  Json::Members limits;
  if (invocations > minimal_device.max_workgroup_size)
    limits = {{"maxComputeInvocationsPerWorkgroup", invocations}, {"maxComputeWorkgroupSizeX", invocations}};
  if (shared_bytes > minimal_device.max_shared_bytes)
    limits.emplace_back("maxComputeWorkgroupStorageSize", shared_bytes);
  Json::Members needs;
  if (uses_subgroups)
    needs = {{"features", Json::list<Json>({"subgroups"})}, {"subgroupMinSize", large_device.subgroup_width}};
  if (!limits.empty()) needs.emplace_back("limits", Json::object(limits));
  return needs;
}

/// As `ir::folded_grid` has it, but that a short last row is left to the kernel to cut off.
Json folded_dispatch() {
  const uint32_t row = ir::folded_grid(ir::max_grid_axis + 1).columns;
  return Json::object({{"x", formatted("groups if groups <= {} else {}", ir::max_grid_axis, row)},
                       {"y", formatted("1 if groups <= {} else ceilDiv(groups, {})", ir::max_grid_axis, row)}});
}

Json ports_document(const std::vector<Port>& ports) {
  Json document = Json::object();
  for (const Port& port : ports) {
    Json entry = Json::object();
    if (port.onnx_name != port.name) entry.add("onnx", port.onnx_name);
    entry.add("dtype", port.dtype ? formatted("{}", *port.dtype) : "T");
    if (!port.shape.empty()) entry.add("shape", port.shape);
    if (port.optional) entry.add("optional", true);
    document.add(port.name, std::move(entry));
  }
  return document;
}

using Named = std::map<std::string, std::string, std::less<>>;

/// The name that `text` has among `named`, where it is put as `name` if it is new.
const std::string& name_once(Named& named, const std::string& name, const std::string& text) {
  const auto same = std::ranges::find(named, text, &Named::value_type::second);
  return (same != named.end() ? same : named.emplace(name, text).first)->first;
}

class ManifestWriter {
 public:
  explicit ManifestWriter(const Operator& op) : op_(op) {}

  package::Files run() {
    for (const DType dtype : op_.dtypes) {
      priority_ = 2 * static_cast<int>(op_.regimes.size());
      for (const Regime& regime : op_.regimes) add_regime(regime, dtype);
    }
    std::vector<std::string> dtypes;
    for (const DType dtype : op_.dtypes) dtypes.push_back(formatted("{}", dtype));
    Json manifest = Json::object({{"domain", "ai.onnx"},
                                  {"name", op_.name},
                                  {"sinceVersion", op_.since_version},
                                  {"inputs", ports_document(op_.inputs)},
                                  {"outputs", ports_document(op_.outputs)}});
    manifest.add_if_any("attributes", op_.attributes);
    manifest.add_if_any("attributeConstraints", op_.attribute_constraints);
    manifest.add("typeConstraints", Json::object({{"T", Json::list(dtypes)}}));
    manifest.add("derive", derived_values());
    manifest.add("when", Json::list(common_conditions()));
    manifest.add("bindings", Json::object({bindings_.begin(), bindings_.end()}));
    manifest.add("variants", std::move(variants_));
    files_[package::manifest_file] = manifest.document();
    return std::move(files_);
  }

 private:
  Json derived_values() const {
    Json values = Json::object();
    std::vector<std::string> sizes;
    for (const Parameter& parameter : op_.parameters) {
      values.add(parameter.name, parameter.value);
      if (parameter.kind == Parameter::Kind::size) sizes.push_back(parameter.name);
    }
    values.add("is_empty", formatted("min({}) == 0", join(sizes)));
    // In elements of the widest type.
    values.add("largest_intermediate",
               formatted("min(device.limits.maxStorageBufferBindingSize / 4, device.limits.maxBufferSize / 4, {})",
                         most_elements));
    for (const auto& [name, condition] : bounds_) values.add(name, condition);
    return values;
  }

  std::vector<std::string> common_conditions() const {
    std::vector<std::string> conditions = op_.contract;
    // A caller may bring its own outputs.
    for (const Port& port : op_.outputs)
      conditions.push_back(formatted("sameShape(shapes.{}, {})", port.name, port.shape));
    if (op_.dtypes.size() > 1) conditions.emplace_back("f16Ok(dtypes.T)");
    for (const auto* ports : {&op_.inputs, &op_.outputs}) {
      for (const Port& port : *ports) {
        const std::string bound = formatted("numel(shapes.{}) <= {}", port.name, most_elements);
        conditions.push_back(port.optional ? formatted("not present.{} or {}", port.name, bound) : bound);
      }
    }
    return conditions;
  }

  void add_regime(const Regime& regime, DType dtype) {
    const std::string id = dtype == DType::f32 ? regime.name : formatted("{}_{}", regime.name, short_name(dtype));
    const bool is_minimal = regime.devices == Regime::Devices::minimal;
    const Schedule schedule =
        trace_schedule(op_, regime, dtype,
                       is_minimal ? DeviceClass{minimal_device} : DeviceClass{large_device, op_.stores_components});
    add_schedule(id, schedule, dtype);
    --priority_;
    if (regime.devices == Regime::Devices::both && (stores_components(schedule) || !requirements_of(schedule).empty()))
      add_schedule(id + "_portable", trace_schedule(op_, regime, dtype, {minimal_device}), dtype);
    --priority_;
  }

  /// Bindings are never optional, so each mix of the optional inputs is a variant. They share their templates.
  void add_schedule(const std::string& id, const Schedule& schedule, DType dtype) {
    if (!schedule.bounds.empty()) bounds_[id + "_fits"] = join(schedule.bounds, " and ");
    std::vector<std::string> optional;
    for (const Port& port : op_.inputs) {
      if (port.optional) optional.push_back(port.name);
    }
    for (unsigned mix = 0; mix < 1U << optional.size(); ++mix) {
      std::string full_id = id;
      std::vector<std::string> absent;
      std::vector<std::string> conditions;
      if (op_.dtypes.size() > 1) conditions.push_back(formatted("dtypes.T == '{}'", short_name(dtype)));
      for (size_t i = 0; i < optional.size(); ++i) {
        const bool is_present = (mix >> i & 1) != 0;
        conditions.push_back((is_present ? "present." : "not present.") + optional[i]);
        if (is_present) full_id += "_" + optional[i];
        if (!is_present) absent.push_back(optional[i]);
      }
      conditions.insert(conditions.end(), schedule.conditions.begin(), schedule.conditions.end());
      if (stores_components(schedule)) conditions.emplace_back(can_store_components);
      if (!schedule.bounds.empty()) conditions.push_back(id + "_fits");

      Json variant = Json::object({{"id", full_id}, {"description", schedule.description}, {"priority", priority_}});
      variant.add_if_any("requires", Json::object(requirements_of(schedule)));
      variant.add_if_any("when", Json::list(conditions));
      variant.add_if_any("demoteWhen", Json::list(schedule.yields_when));
      Json intermediates = Json::list();
      for (const auto& [name, element, length] : schedule.intermediates)
        intermediates.push(
            Json::object({{"id", name}, {"dtype", formatted("{}", element)}, {"shape", "[" + length + "]"}}));
      variant.add_if_any("intermediates", std::move(intermediates));
      Json passes = Json::list();
      for (size_t i = 0; i < schedule.passes.size(); ++i) passes.push(pass_document(id, schedule, i, absent));
      variant.add("passes", std::move(passes));
      variants_.push(std::move(variant));
    }
  }

  Json pass_document(const std::string& variant, const Schedule& schedule, size_t position,
                     const std::vector<std::string>& absent) {
    const auto& [shader, workgroups, repeats] = schedule.passes[position];
    Json bindings = Json::list();
    for (const Shader::Binding& binding : shader.bindings) {
      if (std::ranges::count(absent, binding.storage.name) == 0) bindings.push(handle_of(binding));
    }
    if (!shader.uniforms.empty()) bindings.push(handle_of(shader.uniforms));
    const std::string stem =
        schedule.passes.size() == 1 ? variant : formatted("{}-{}-{}", variant, position + 1, shader.kernel_name);
    Json pass = Json::object({{"shader", name_once(files_, stem + ".wgsl.jinja", shader.text)},
                              {"derive", Json::object({{"groups", workgroups}})},
                              {"bindings", bindings},
                              {"dispatch", folded_dispatch()}});
    if (repeats.empty()) return pass;
    return Json::object(
        {{"repeat", Json::object({{"count", repeats}, {"index", "step"}})}, {"passes", Json::list<Json>({pass})}});
  }

  std::string handle_of(const Shader::Binding& binding) {
    const std::string& name = binding.storage.name;
    const bool is_scratch = binding.storage.role == Storage::Role::intermediate;
    if (!is_scratch && binding.element_type == short_name(binding.storage.dtype)) return name;
    std::string handle =
        formatted("{}_{}", name, identifier(binding.element_type.substr(0, binding.element_type.find('>'))));
    Json entry = Json::object({{"name", name}, {"elementType", binding.element_type}});
    if (is_scratch) entry.add("buffer", binding.is_written ? "storage" : "read-only-storage");
    if (is_scratch) entry.add("scratch", name);
    if (is_scratch && !binding.is_written) handle += "_read";
    bindings_.try_emplace(handle, std::move(entry));
    return handle;
  }

  std::string handle_of(const std::vector<Shader::Uniform>& uniforms) {
    Json fields = Json::list();
    for (const auto& [name, dtype, value] : uniforms) {
      fields.push(Json::object({{"name", name}, {"type", std::string(short_name(dtype))}, {"value", value}}));
    }
    const std::string& handle =
        name_once(uniform_lists_, formatted("params{}", uniform_lists_.size()), fields.document());
    bindings_.try_emplace(handle, Json::object({{"name", "params"}, {"struct", fields}}));
    return handle;
  }

  const Operator& op_;
  int priority_ = 0;
  std::map<std::string, Json> bindings_;
  Json variants_ = Json::list();
  package::Files files_;
  Named bounds_;
  Named uniform_lists_;
};

}  // namespace

package::Files manifest_and_templates(const Operator& op) { return ManifestWriter(op).run(); }

}  // namespace treadle::exporter
