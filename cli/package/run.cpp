#include <memory>

#include "output_files.h"
#include "package/arguments.h"
#include "text.h"
#include "treadle/io.h"

namespace treadle::cli {
namespace {

struct PackageRunOptions {
  PackageArguments package;
  PackageCall call;
  std::vector<std::string> inputs;
  std::string output;
};

NamedTensors load_package_inputs(const std::vector<std::string>& assignments) {
  NamedTensors inputs;
  for (const std::string& text : assignments) {
    if (text.find('=') == std::string::npos && text.ends_with(".npz")) {
      inputs.merge(load_tensors(text));
    } else {
      const auto [name, path] = split_assignment(text);
      inputs.insert_or_assign(name, load_tensor(path));
    }
  }
  return inputs;
}

Exit run_package(const PackageRunOptions& options, const CommonOptions& common) {
  const Package package = options.package.open();
  const Device device = package_device(common);
  const NamedTensors inputs = load_package_inputs(options.inputs);
  if (options.package.explains) {
    PackageCase call{.call = options.call};
    for (const auto& [name, tensor] : inputs) call.inputs[name] = {tensor.dtype(), tensor.shape()};
    return explain_cases(package, {call}, WebGpuProfile(device), common.json);
  }
  const NamedTensors outputs = PackageKernel(package, device)(inputs, options.call);
  device.synchronize();
  return report_outputs(outputs, package.outputs(), options.output, device, common.json);
}

}  // namespace

Action package_run(Arguments& arguments) {
  const auto options = std::make_shared<PackageRunOptions>();
  options->package.declare(arguments);
  arguments.each(
      "-i,--input", "NAME=FILE", [options](const std::string& text) { options->inputs.push_back(text); },
      "An input from a .npy or .pb file; or a .npz file of several");
  declare_call(arguments, options->call);
  arguments.text("-o,--output", "DIR", options->output, "Write DIR/NAME.npy for each output");
  return [options](const CommonOptions& common) { return run_package(*options, common); };
}

}  // namespace treadle::cli
