#include "treadle/package.h"

#include "base/error.h"
#include "base/fork.h"
#include "package/call/runner.h"
#include "package/call/selection.h"
#include "package/checks/cases.h"
#include "package/remote.h"

namespace treadle {

Package Package::open(const std::string& source, const PackageOptions& options) {
  if (package::is_remote(source))
    return Package(package::Contents::open_sealed(package::Folder(package::fetch_package(source, options))));
  const package::Folder folder(source);
  auto contents = options.unsealed ? package::Contents::open_unsealed(folder) : package::Contents::open_sealed(folder);
  require(options.revision.empty(), "{} is a folder, which has no revisions", source);
  require(!options.version || *options.version == contents->metadata().version, "{} is version {}, not {}", source,
          contents->metadata().version, options.version.value_or(0));
  return Package(std::move(contents));
}

const std::string& Package::name() const { return contents_->name(); }
std::vector<std::string> Package::inputs() const { return contents_->manifest().inputs; }
std::vector<std::string> Package::outputs() const { return contents_->manifest().outputs; }

std::vector<std::string> Package::variants() const {
  std::vector<std::string> ids;
  for (const package::Variant& variant : contents_->manifest().variants) ids.push_back(variant.id);
  return ids;
}

PackageKernel::PackageKernel(Package package, const Device& device)
    : package_(std::move(package)), runner_(std::make_shared<package::Runner>(package_.contents(), device)) {}

const Device& PackageKernel::device() const { return runner_->device(); }

NamedTensors PackageKernel::operator()(const NamedTensors& inputs, const PackageCall& call) const {
  claim_process();
  return with_context(package_.name(), [&] { return runner_->run(inputs, call); });
}

std::vector<VariantVerdict> explain_variants(const Package& package, const PortTypes& inputs, const PackageCall& call,
                                             const WebGpuProfile& device) {
  const package::Request request(inputs, call);
  package::Call checked(package.contents()->manifest(), request, device);
  return judge_variants(checked);
}

std::vector<RenderedShader> render_shaders(const Package& package, const PortTypes& inputs, const PackageCall& call,
                                           const WebGpuProfile& device) {
  return shaders_of(plan_call(*package.contents(), {inputs, call}, device));
}

std::vector<PackageCase> list_cases(const Package& package, const std::string& file, const CaseFilter& filter) {
  const package::Manifest& manifest = package.contents()->manifest();
  std::vector<PackageCase> cases;
  for (const package::Field& one : select_cases(package.contents()->json(file), filter, manifest)) {
    if (!one["skipGpu"] && !one["expectError"])
      cases.emplace_back(read_case(one, manifest)).call.variant = filter.variant;
  }
  return cases;
}

}  // namespace treadle
