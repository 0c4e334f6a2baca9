#include <array>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <memory>

#include "output_files.h"
#include "package/arguments.h"
#include "text.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

struct TestOptions {
  PackageArguments package;
  CaseFilter filter;
  std::string shader_folder;
};

/// Writes each distinct shader once.
class ShaderFiles {
 public:
  explicit ShaderFiles(std::string folder) : folder_(std::move(folder)) {
    if (!folder_.empty()) create_folder(folder_);
  }

  void add(const RenderedShader& shader) {
    if (folder_.empty() || !written_.insert(shader.source).second) return;
    const std::string name = shader.variant + "." + shader.pass + "." + std::to_string(written_.size());
    const std::string path = folder_ + "/" + escaped_file_name(name) + ".wgsl";
    if (!(std::ofstream(path) << shader.source << std::endl)) throw FileError("cannot write " + path);
  }

 private:
  std::string folder_;
  std::set<std::string> written_;
};

Exit test_cases(const TestOptions& options, const CommonOptions& common) {
  constexpr std::array outcome_names{"passed", "failed", "skipped"};
  const Package package = options.package.open();
  const Device device = package_device(common);
  if (options.package.explains)
    return explain_cases(package, list_cases(package, "test.json", options.filter), WebGpuProfile(device), common.json);

  std::array<int64_t, 3> counts{};
  std::vector<Json> rows;
  std::vector<std::string> untested = package.variants();
  ShaderFiles shader_files(options.shader_folder);
  test_package(package, device, options.filter, [&](const PackageTestResult& result) {
    const auto outcome = static_cast<size_t>(result.status);
    ++counts.at(outcome);
    if (!result.shaders.empty() || result.status == PackageTestResult::Status::failed)
      std::erase(untested, result.variant);
    for (const RenderedShader& shader : result.shaders) shader_files.add(shader);
    rows.push_back(Json::object({{"name", result.name},
                                 {"variant", result.variant},
                                 {"status", outcome_names.at(outcome)},
                                 {"message", result.message}}));
    if (common.json) return;
    const std::string variant = result.variant.empty() ? "" : " [" + result.variant + "]";
    std::printf("%-9s%s%s%s%s\n", outcome_names.at(outcome), result.name.c_str(), variant.c_str(),
                result.message.empty() ? "" : ": ", result.message.c_str());
    std::fflush(stdout);
  });

  const auto [passed, failed, skipped] = counts;
  if (common.json) {
    Json::object({{"package", package.name()},
                  {"device", device.info().name},
                  {"passed", passed},
                  {"failed", failed},
                  {"skipped", skipped},
                  {"untested_variants", Json::array({untested.begin(), untested.end()})},
                  {"results", Json::array(rows)}})
        .print();
  } else {
    std::printf("%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " skipped on %s\n", passed, failed, skipped,
                device.info().name.c_str());
    if (!untested.empty() && options.filter.name.empty() && options.filter.variant.empty())
      std::printf("no case ran %s\n", join(untested).c_str());
  }
  return failed == 0 && passed > 0 ? Exit::success : Exit::failure;
}

}  // namespace

Action package_test(Arguments& arguments) {
  const auto options = std::make_shared<TestOptions>();
  options->package.declare(arguments);
  declare_filter(arguments, options->filter);
  arguments.text("--shaders", "DIR", options->shader_folder, "Also write each shader there, as a browser would get it");
  return [options](const CommonOptions& common) { return test_cases(*options, common); };
}

}  // namespace treadle::cli
