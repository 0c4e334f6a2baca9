#include "package/call/call.h"

#include <algorithm>

#include "base/error.h"
#include "jinja/strings.h"
#include "package/call/profile.h"
#include "package/call/scalars.h"
#include "package/manifest/types.h"

namespace treadle::package {
namespace {

/// The derivations that `wanted` need, directly or not.
std::vector<const Derivation*> dependencies(const Derivations& all, jinja::Names wanted) {
  std::vector<const Derivation*> needed;
  for (auto derivation = all.rbegin(); derivation != all.rend(); ++derivation) {
    if (!wanted.contains(derivation->name) && !wanted.contains("derive")) continue;
    needed.push_back(&*derivation);
    wanted.insert(derivation->formula.variables().begin(), derivation->formula.variables().end());
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace

Call::Call(const Manifest& manifest, const Request& request, const WebGpuProfile& device)
    : manifest_(manifest),
      request_(request),
      device_(device),
      attributes_(resolve_attributes(manifest, request.attributes)) {
  check_arguments(manifest, request.arguments);
  bind_inputs();
  bind_outputs();
  for (const BoundPort& bound : ports_) with_context(bound.port->name, [&] { element_count(bound.shape); });
  define_namespaces(environment_, device);
  environment_.derive(manifest.derive);
}

void Call::bind_inputs() {
  for (const auto& [name, type] : request_.inputs) {
    require(std::ranges::count(manifest_.inputs, name) != 0, "there is no input '{}', only {}", jinja::excerpt(name),
            manifest_.inputs);
  }
  for (const Port& port : manifest_.ports) {
    const auto given = request_.inputs.find(port.name);
    require(!port.is_input || port.is_optional || given != request_.inputs.end(), "the input '{}' is missing",
            port.name);
    if (given != request_.inputs.end())
      bind_type(ports_.emplace_back(BoundPort{&port, given->second.dtype, given->second.shape}));
  }
}

void Call::bind_outputs() {
  for (const auto& [name, output] : request_.outputs) {
    require(std::ranges::count(manifest_.outputs, name) != 0, "there is no output '{}', only {}", jinja::excerpt(name),
            manifest_.outputs);
    if (output.dtype) bind_type({manifest_.find_port(name), *output.dtype});
  }
  std::vector<BoundPort> shapeless;
  for (const Port& port : manifest_.ports) {
    const auto asked = request_.outputs.find(port.name);
    if (port.is_input || (port.is_optional && asked == request_.outputs.end())) continue;
    const OutputRequest output = asked != request_.outputs.end() ? asked->second : OutputRequest();
    const BoundPort bound{&port, output.dtype ? *output.dtype : infer_type(port), output.shape.value_or(Shape())};
    bind_type(bound);
    require(output.shape || port.shape, "the manifest cannot tell the shape of the output '{}'; give it in the call",
            port.name);
    (output.shape ? ports_ : shapeless).push_back(bound);
  }
  infer_shapes(shapeless);
  ports_.insert(ports_.end(), shapeless.begin(), shapeless.end());
}

void Call::bind_type(const BoundPort& bound) {
  const Port& port = *bound.port;
  const auto constraint = manifest_.type_constraints.find(port.type_variable);
  std::vector<DType> allowed;
  if (port.dtype) allowed = {*port.dtype};
  if (constraint != manifest_.type_constraints.end()) allowed = constraint->second;
  if (port.storage) allowed.push_back(*port.storage);
  require(allowed.empty() || std::ranges::count(allowed, bound.dtype) != 0, "'{}' must be {}, got {}", port.name,
          join(allowed, " or "), bound.dtype);
  const std::string_view wgsl = with_context(port.name, [&] { return wgsl_name(bound.storage_type()); });
  if (port.type_variable.empty()) return;
  const auto [entry, is_new] = type_variables_.emplace(port.type_variable, bound);
  if (is_new) wgsl_types_.set(port.type_variable, wgsl);
  const BoundPort& first = entry->second;
  require(first.logical_type() == bound.logical_type(), "'{}' and '{}' must have one type, got {} and {}",
          first.port->name, port.name, first.logical_type(), bound.logical_type());
}

DType Call::infer_type(const Port& port) const {
  if (port.type_variable.empty()) return port.dtype.value_or(DType::f32);
  if (type_variables_.contains(port.type_variable)) return type_variables_.at(port.type_variable).logical_type();
  if (manifest_.domain == "ai.onnx" && attributes_.contains("to") && manifest_.attributes.at("to").is_required) {
    const auto dtype = attributes_["to"].is_integer() ? find_dtype_by_code(attributes_["to"].integer()) : std::nullopt;
    require(dtype.has_value(), "the attribute 'to' names no type that packages have: it is {}",
            attributes_["to"].describe());
    return *dtype;
  }
  const auto constraint = manifest_.type_constraints.find(port.type_variable);
  const bool is_free = constraint == manifest_.type_constraints.end();
  if (!is_free && constraint->second.size() == 1) return constraint->second[0];
  for (const BoundPort& bound : ports_) {
    if (bound.port->is_input && (is_free || std::ranges::count(constraint->second, bound.logical_type()) != 0))
      return bound.logical_type();
  }
  fail("the manifest cannot tell the type of the output '{}'; give it in the call", port.name);
}

void Call::infer_shapes(std::vector<BoundPort>& outputs) {
  jinja::Names wanted;
  for (const BoundPort& output : outputs)
    wanted.insert(output.port->shape->variables().begin(), output.port->shape->variables().end());
  Environment environment(runtime_);
  define_namespaces(environment, WebGpuProfile());
  // A value that fails may lie on a branch that the shapes do not take. If one does need it, its failure is the cause.
  std::string first_failure;
  for (const Derivation* derivation : dependencies(manifest_.derive, wanted)) {
    try {
      environment.derive(*derivation);
    } catch (const InvalidArgument& error) {
      if (first_failure.empty()) first_failure = error.what();
      environment.define(derivation->name, jinja::Value::missing(derivation->name));
    }
  }
  for (BoundPort& output : outputs) {
    try {
      output.shape = environment.shape(*output.port->shape);
    } catch (const InvalidArgument& error) {
      fail("the output '{}' has no shape: {}", output.port->name, first_failure.empty() ? error.what() : first_failure);
    }
  }
}

void Call::define_namespaces(Environment& environment, const WebGpuProfile& device) const {
  jinja::Object shapes;
  jinja::Object ranks;
  jinja::Object storage_types;
  for (const BoundPort& bound : ports_) {
    shapes.set(bound.port->name, jinja::Value::list_of(bound.shape));
    ranks.set(bound.port->name, bound.shape.size());
    storage_types.set(bound.port->name, long_name(bound.storage_type()));
  }
  jinja::Object logical_types;
  for (const auto& [variable, bound] : type_variables_) logical_types.set(variable, long_name(bound.logical_type()));
  jinja::Object present;
  for (const Port& port : manifest_.ports) {
    present.set(port.name, port.is_input ? request_.inputs.contains(port.name)
                                         : !port.is_optional || request_.outputs.contains(port.name));
  }
  for (const auto& [name, definition] : manifest_.arguments) present.set(name, request_.arguments.contains(name));

  environment.define("shapes", std::move(shapes));
  environment.define("ranks", std::move(ranks));
  environment.define("tensorDtypes", std::move(storage_types));
  environment.define("dtypes", wgsl_types_);
  environment.define("logicalDtypes", std::move(logical_types));
  environment.define("present", std::move(present));
  environment.define("attrs", attributes_);
  environment.define("args", request_.arguments);
  environment.define("tunables", resolve_tunables(manifest_, nullptr, request_.tunables));
  environment.define("repeat", jinja::Object());
  environment.define("device", device_namespace(device));
  const auto f16_ok = [has_f16 = device.features.contains("shader-f16")](jinja::Runtime&,
                                                                         const jinja::Arguments& arguments) {
    return has_f16 || !arguments.get(0).is_string() || find_dtype_or_wgsl(arguments.get(0).string()) != DType::f16;
  };
  environment.define("f16Ok", jinja::Value::function(f16_ok));
}

}  // namespace treadle::package
