#include <algorithm>

#include "base/error.h"
#include "package/call/runner.h"
#include "package/call/selection.h"
#include "package/checks/built_in.h"
#include "package/checks/cases.h"
#include "package/checks/comparison.h"
#include "package/checks/failure.h"

namespace treadle::package {
namespace {

using TestStatus = PackageTestResult::Status;
using TestReporter = std::function<void(const PackageTestResult&)>;

Tolerance read_tolerance(const Field& output, const Field& test_case) {
  const auto setting = [&](std::string_view key) { return output[key] ? output[key] : test_case[key]; };
  const bool allows_nan = setting("allowNaN").flag();
  if (setting("tolerance") || setting("relTolerance"))
    return {setting("tolerance").number_or(0), setting("relTolerance").number_or(0), allows_nan};
  const double usual = read_port_type(output).dtype == DType::f16 ? 1e-3 : 1e-5;
  return {usual, usual, allows_nan};
}

/// The same device with all that manifests are known to ask for.
WebGpuProfile with_every_feature(WebGpuProfile device) {
  device.features.insert({"shader-f16", "subgroups", "subgroup-size-control", "chromium-experimental-subgroup-matrix"});
  device.subgroup_min_size = device.subgroup_max_size = 32;
  for (auto& [name, limit] : device.limits) limit *= name.starts_with("max") ? 8 : 1;
  return device;
}

class CaseRun {
 public:
  CaseRun(Runner& runner, const Field& file, const Field& test_case, const TestReporter& report)
      : runner_(runner), manifest_(runner.contents().manifest()), file_(file), case_(test_case), report_(report) {}

  void run(const std::string& only_variant) {
    std::vector<std::string> variants;
    if (const auto failure = failure_of([&] { variants = prepare(only_variant); }))
      return finish(TestStatus::failed, *failure);
    for (const std::string& variant : variants) {
      request_.variant = variant;
      PackageTestResult result{case_["name"].text(), variant};
      if (const auto failure = failure_of([&] { check_variant(result); })) {
        result.status = TestStatus::failed;
        result.message = *failure;
      }
      report_(result);
    }
  }

 private:
  void finish(TestStatus status, std::string message) const {
    report_({case_["name"].text(), "", status, std::move(message)});
  }

  /// Gives the variants to run. If there are none, the case has been reported or filtered out.
  std::vector<std::string> prepare(const std::string& only_variant) {
    if (const auto reason = case_["skipGpu"] ? case_["skipGpu"]["reason"].text_or("the file marks it as a known gap")
                                             : Requirements(case_["requires"]).find_unmet(runner_.profile())) {
      finish(TestStatus::skipped, *reason);
      return {};
    }
    const PackageCase call = read_case(case_, manifest_);
    request_ = Request(call.inputs, call.call);
    inputs_ = make_inputs(case_, file_);
    if (case_["expectError"]) {
      expect_refusal();
      return {};
    }
    case_["outputs"].check(!request_.outputs.empty(), "it lists none, so nothing would be checked");
    std::vector<std::string> variants = eligible_variants(manifest_, request_, runner_.profile());
    if (variants.empty()) {
      const bool needs_more = !eligible_variants(manifest_, request_, with_every_feature(runner_.profile())).empty();
      finish(needs_more ? TestStatus::skipped : TestStatus::failed, *failure_of([&] { runner_.load(request_); }));
    }
    if (!only_variant.empty()) std::erase_if(variants, [&](const std::string& id) { return id != only_variant; });
    if (!variants.empty()) find_expected_values();
    return variants;
  }

  void expect_refusal() const {
    const bool is_refused = failure_of([&] {
                              Call call(manifest_, request_, runner_.profile());
                              choose_variant(call);
                            }).has_value() ||
                            fails_on_device();
    finish(is_refused ? TestStatus::passed : TestStatus::failed,
           is_refused ? "" : "it expects an error, but the call succeeded");
  }

  /// A shader that does not compile is not the error that a case expects, so that one is left to fail it.
  bool fails_on_device() const {
    const PreparedCall prepared(runner_.load(request_), true);
    return failure_of([&] {
             prepared.run(inputs_);
             runner_.device().synchronize();
           })
        .has_value();
  }

  void find_expected_values() {
    for (const auto& [name, output] : case_["outputs"].members()) {
      if (output["data"]) expected_.emplace(name, make_tensor(output, file_));
    }
    if (expected_.size() == request_.outputs.size()) return;
    no_reference_ = failure_of([&] {
      for (const auto& [name, tensor] : BuiltInOperator(manifest_, request_, Device("cpu")).run(inputs_))
        expected_.emplace(name, tensor.to_host());
    });
  }

  void check_variant(PackageTestResult& result) const {
    const PreparedCall prepared(runner_.load(request_), true);
    result.shaders = shaders_of(prepared.plan());
    const NamedTensors outputs = prepared.run(inputs_);
    for (const auto& [name, output] : case_["outputs"].members()) {
      const Tensor actual = outputs.at(name).to_host();
      const Shape shape = read_port_type(output).shape;
      require(actual.shape() == shape, "{}: the manifest makes its shape {}, expected {}", name, actual.shape(), shape);
      if (!expected_.contains(name)) continue;
      if (const auto mismatch = find_mismatch(actual, expected_.at(name), read_tolerance(output, case_)))
        fail("{}: {}", name, *mismatch);
    }
    if (!no_reference_) return;
    result.status = TestStatus::skipped;
    result.message = "it ran, but lists no expected values, and Treadle's own operator gives none: " + *no_reference_;
  }

  Runner& runner_;
  const Manifest& manifest_;
  const Field& file_;
  const Field& case_;
  const TestReporter& report_;
  Request request_;
  NamedTensors inputs_;
  NamedTensors expected_;
  std::optional<std::string> no_reference_;
};

}  // namespace
}  // namespace treadle::package

void treadle::test_package(const Package& package, const Device& device, const CaseFilter& filter,
                           const std::function<void(const PackageTestResult&)>& report) {
  const package::Field file = package.contents()->json("test.json");
  package::Runner runner(package.contents(), device);
  for (const package::Field& test_case : select_cases(file, filter, package.contents()->manifest()))
    package::CaseRun(runner, file, test_case, report).run(filter.variant);
}
