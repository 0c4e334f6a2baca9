#include "jinja/strings.h"
#include "package/call/plan.h"
#include "target.h"

// The input is a manifest, or else metadata.json. After a form feed come the template, and a file that it may include.
void treadle::fuzz::try_input(std::string_view input) {
  using namespace package;
  may_refuse([&] { parse_metadata(input, "metadata.json"); });
  const auto parts = jinja::split(input, "\f", 2);
  Files files{{manifest_file, std::string(parts[0])}, {"part.wgsl", std::string(parts.size() > 2 ? parts[2] : "")}};
  for (const Variant& variant : parse_manifest(parts[0], manifest_file).variants) {
    for (const std::string& shader : variant.shaders)
      files.emplace(shader, parts.size() > 1 ? parts[1] : "{{ env.wgsl.resourceDeclarations }}");
  }
  const Contents contents("", {}, std::move(files));

  Request request;
  for (const Port& port : contents.manifest().ports) {
    const auto allowed = contents.manifest().type_constraints.find(port.type_variable);
    const DType dtype =
        port.dtype.value_or(allowed != contents.manifest().type_constraints.end() ? allowed->second[0] : DType::f32);
    if (port.is_input) request.inputs[port.name] = {dtype, {2, 3, 4}};
  }
  shaders_of(plan_call(contents, request, WebGpuProfile()));
}
