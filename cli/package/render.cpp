#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <memory>

#include "package/arguments.h"
#include "text.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

struct RenderOptions {
  PackageArguments package;
  PackageCase given;
  std::map<std::string, int64_t> limits;
  std::set<std::string> features;
  int subgroup_size = 0;
  std::string vendor;
};

WebGpuProfile described_device(const RenderOptions& options, const CommonOptions& common) {
  WebGpuProfile profile = common.device.empty() ? WebGpuProfile() : WebGpuProfile(package_device(common));
  for (const auto& [name, value] : options.limits) profile.limits[name] = value;
  profile.features.insert(options.features.begin(), options.features.end());
  if (!options.vendor.empty()) profile.vendor = options.vendor;
  if (options.subgroup_size == 0) return profile;
  profile.features.insert("subgroups");
  profile.subgroup_min_size = profile.subgroup_max_size = options.subgroup_size;
  return profile;
}

/// The named case of test.json, if there is one, with what the command line gives on top.
PackageCase call_to_render(const Package& package, const PackageCase& given) {
  if (given.name.empty()) return given;
  const std::vector<PackageCase> cases = list_cases(package, "test.json", {given.name});
  const auto found = std::ranges::find(cases, given.name, &PackageCase::name);
  if (found == cases.end()) throw InvalidArgument("test.json has no case '" + given.name + "'");
  PackageCase merged = given;
  merged.inputs.insert(found->inputs.begin(), found->inputs.end());
  merged.call.outputs.insert(found->call.outputs.begin(), found->call.outputs.end());
  for (const auto values : {&PackageCall::attributes, &PackageCall::arguments, &PackageCall::tunables})
    (merged.call.*values).insert((found->call.*values).begin(), (found->call.*values).end());
  return merged;
}

Exit render_call(const RenderOptions& options, const CommonOptions& common) {
  const Package package = options.package.open();
  const PackageCase call = call_to_render(package, options.given);
  const WebGpuProfile device = described_device(options, common);
  if (options.package.explains) return explain_cases(package, {call}, device, common.json);
  std::vector<Json> rows;
  for (const RenderedShader& shader : render_shaders(package, call.inputs, call.call, device)) {
    const auto [x, y, z] = shader.workgroups;
    rows.push_back(Json::object({{"variant", shader.variant},
                                 {"pass", shader.pass},
                                 {"file", shader.file},
                                 {"workgroups", Json::array({x, y, z})},
                                 {"dispatches", shader.dispatches},
                                 {"source", shader.source}}));
    if (common.json) continue;
    std::printf("%s// %s, pass %s, from %s: %" PRId64 " x %" PRId64 " x %" PRId64 " workgroups%s\n%s\n",
                rows.size() > 1 ? "\n" : "", shader.variant.c_str(), shader.pass.c_str(), shader.file.c_str(), x, y, z,
                shader.dispatches > 1 ? (", " + std::to_string(shader.dispatches) + " times").c_str() : "",
                shader.source.c_str());
  }
  if (common.json) Json::object({{"package", package.name()}, {"shaders", Json::array(rows)}}).print();
  if (rows.empty()) std::fputs("this call dispatches nothing\n", stderr);
  return Exit::success;
}

}  // namespace

Action package_render(Arguments& arguments) {
  const auto options = std::make_shared<RenderOptions>();
  options->package.declare(arguments);
  const auto take_input = [options](const std::string& text) {
    const auto [name, type] = split_assignment(text);
    options->given.inputs[name] = parse_port_type(type);
  };
  const auto take_limit = [options](const std::string& text) {
    const auto [name, value] = split_assignment(text);
    std::vector<std::string> known;
    for (const auto& limit : WebGpuProfile().limits) known.push_back(limit.first);
    if (std::ranges::count(known, name) == 0)
      throw InvalidArgument("there is no limit '" + name + "', only " + join(known));
    options->limits[name] = parse_size(value);
  };
  arguments.each("-i,--input", "NAME=[DTYPE:]SHAPE", take_input, "An input, such as x=8x64 or x=float16:8x64");
  arguments.text("--case", "NAME", options->given.name, "Take the call from this case of test.json");
  declare_call(arguments, options->given.call);
  arguments.each("--limit", "NAME=N", take_limit, "A limit, over those of --device or else WebGPU's defaults");
  arguments.each(
      "--feature", "NAME", [options](const std::string& name) { options->features.insert(name); },
      "A feature, such as shader-f16");
  arguments.text("--vendor", "NAME", options->vendor, "The device's maker, such as nvidia");
  arguments.count("--subgroups", options->subgroup_size, "The device has subgroups of this size");
  return [options](const CommonOptions& common) { return render_call(*options, common); };
}

}  // namespace treadle::cli
