#include "package/arguments.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "text.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

std::optional<DType> find_package_dtype(const std::string& name) {
  for (const DType dtype :
       {DType::f32, DType::f16, DType::i32, DType::u32, DType::i16, DType::i8, DType::u8, DType::boolean, DType::i64}) {
    if (name == to_string(dtype)) return dtype;
  }
  return std::nullopt;
}

Shape parse_port_shape(std::string text) {
  std::erase_if(text, [](char letter) { return letter == '[' || letter == ']' || letter == ' '; });
  Shape shape;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of("x,", start), text.size());
    shape.push_back(parse_size(text.substr(start, end - start)));
  }
  return shape;
}

/// Reads `DTYPE`, `SHAPE` or `DTYPE:SHAPE`.
OutputRequest parse_type_and_shape(const std::string& text) {
  const size_t colon = text.find(':');
  const auto dtype = find_package_dtype(text.substr(0, colon));
  if (colon == std::string::npos) return {dtype, dtype ? std::nullopt : std::optional(parse_port_shape(text))};
  if (!dtype) throw InvalidArgument("packages have no type '" + text.substr(0, colon) + "'; write it like float32:2x3");
  return {dtype, parse_port_shape(text.substr(colon + 1))};
}

void declare_values(Arguments& arguments, const std::string& name, PackageValues& values, const std::string& help) {
  const auto take = [&values](const std::string& text) {
    const auto [key, value] = split_assignment(text);
    values.insert_or_assign(key, PackageValue::parse(value));
  };
  arguments.each(name, "NAME=VALUE", take, help);
}

}  // namespace

void declare_hub_options(Arguments& arguments, PackageOptions& options) {
  options.on_download = progress_bar();
  const auto take_version = [&options](const std::string& text) {
    options.version = std::min<int64_t>(parse_size(text), INT32_MAX);
  };
  arguments.each("--version", "N", take_version, "On the Hub: follow the branch vN");
  arguments.text("--revision", "NAME", options.revision, "On the Hub: a commit, a branch or a tag");
  arguments.flag("--trust-remote-code", options.trust_remote_code, "Accept an owner other than webgpu-kernels");
}

void PackageArguments::declare(Arguments& arguments) {
  arguments.text("package", "DIR", source_, "A package's folder, its build/webgpu, or OWNER/NAME on the Hub");
  declare_hub_options(arguments, options_);
  arguments.flag("--unsealed", options_.unsealed, "Take a working copy as it is, without its digests");
  arguments.flag("--explain", explains, "Only say why each variant is chosen or rejected, from the manifest alone");
}

void declare_call(Arguments& arguments, PackageCall& call) {
  declare_values(arguments, "-a,--attr", call.attributes, "An attribute, such as mode=edge or pads=[1,1]");
  declare_values(arguments, "--arg", call.arguments, "A scalar argument");
  declare_values(arguments, "--tunable", call.tunables, "A tunable");
  const auto take_output = [&call](const std::string& text) {
    const size_t equals = text.find('=');
    call.outputs[text.substr(0, equals)] =
        equals == std::string::npos ? OutputRequest() : parse_type_and_shape(text.substr(equals + 1));
  };
  arguments.each("--want", "NAME[=DTYPE:SHAPE]", take_output,
                 "An optional output, or a type or shape that the manifest cannot tell");
  arguments.text("--variant", "ID", call.variant, "Use this variant, which must be eligible");
}

void declare_filter(Arguments& arguments, CaseFilter& filter) {
  arguments.text("--case", "TEXT", filter.name, "Only the cases whose names contain it");
  arguments.text("--variant", "ID", filter.variant, "Only this variant, where it is eligible");
}

PortType parse_port_type(const std::string& text) {
  const OutputRequest type = parse_type_and_shape(text);
  return {type.dtype.value_or(DType::f32), type.shape.value_or(Shape())};
}

Device package_device(const CommonOptions& common) {
  if (!common.device.empty() && common.device != "auto") return {common.device};
  const char* preferred = std::getenv("TREADLE_DEVICE");
  return {preferred != nullptr && std::string_view(preferred).starts_with("webgpu") ? preferred : "webgpu"};
}

Exit explain_cases(const Package& package, const std::vector<PackageCase>& cases, const WebGpuProfile& device,
                   bool as_json) {
  constexpr std::array verdict_names{"chosen", "eligible", "demoted", "rejected"};
  Exit exit = Exit::success;
  std::vector<Json> explained;
  for (const PackageCase& one : cases) {
    if (!as_json && !one.name.empty()) std::printf("%s\n", one.name.c_str());
    std::vector<Json> rows;
    std::string chosen;
    for (const VariantVerdict& verdict : explain_variants(package, one.inputs, one.call, device)) {
      const char* status = verdict_names.at(static_cast<size_t>(verdict.status));
      if (verdict.status == VariantVerdict::Status::chosen) chosen = verdict.variant;
      rows.push_back(Json::object({{"variant", verdict.variant},
                                   {"priority", verdict.priority},
                                   {"status", status},
                                   {"reason", verdict.reason}}));
      if (!as_json)
        std::printf("  %-9s %3g  %s: %s\n", status, verdict.priority, verdict.variant.c_str(), verdict.reason.c_str());
    }
    if (chosen.empty()) exit = Exit::failure;
    explained.push_back(Json::object({{"name", one.name}, {"chosen", chosen}, {"variants", Json::array(rows)}}));
  }
  if (as_json) Json::object({{"package", package.name()}, {"cases", Json::array(explained)}}).print();
  return exit;
}

}  // namespace treadle::cli
