#pragma once

#include <array>
#include <functional>
#include <set>

#include "treadle/package.h"

// What `treadle package` does, for those who check and write kernel packages. A `folder` is a package's, or its
// build/webgpu.
namespace treadle {

struct FileVerdict {
  enum class Status : uint8_t { intact, altered, missing, unlisted };

  std::string file;
  Status status = Status::intact;
};

/// Compares every file with its digest in metadata.json. It evaluates nothing.
TREADLE_API std::vector<FileVerdict> verify_package(const std::string& folder);

/// What is left out stays as an earlier metadata.json has it.
struct SealOptions {
  std::optional<int64_t> version;      ///< By default 1.
  std::optional<std::string> license;  ///< By default "Apache-2.0".
  std::optional<std::string> commit;   ///< Of the sources, for the provenance.
  /// By default true. False promises that the shaders write all of their outputs, and read no intermediate before
  /// writing it unless it has `zeroInit`. That saves clearing them in each call.
  std::optional<bool> needs_zeroed_memory;
};

/// Checks the syntax of the manifest and its templates, and writes metadata.json.
TREADLE_API void seal_package(const std::string& folder, const SealOptions& options = {});

/// Writes a small, working and sealed package of the operator `id`, such as "org.example.Scale", to a new folder.
TREADLE_API void init_package(const std::string& folder, const std::string& id);

/// Fetches all of `OWNER/NAME` from the Hub and checks it. Gives its folder in Hugging Face's cache, or else
/// `destination`, a new folder that appears whole or not at all.
TREADLE_API std::string pull_package(const std::string& source, const PackageOptions& options,
                                     const std::string& destination = "");

/// A device, as manifests see it.
struct TREADLE_API WebGpuProfile {
  /// WebGPU's default limits, and no optional feature.
  WebGpuProfile();
  /// Throws `Unsupported` for a device that is not a WebGPU one.
  explicit WebGpuProfile(const Device& device);

  std::set<std::string> features;
  std::set<std::string> language_features;
  std::map<std::string, int64_t> limits;
  std::string vendor;
  std::string architecture;
  bool is_fallback_adapter = false;
  int subgroup_min_size = 0;  ///< 0 if it is not reported.
  int subgroup_max_size = 0;
};

struct PortType {
  DType dtype = DType::f32;
  Shape shape;
};

using PortTypes = std::map<std::string, PortType>;

struct VariantVerdict {
  enum class Status : uint8_t { chosen, eligible, demoted, rejected };

  std::string variant;
  double priority = 0;
  Status status = Status::rejected;
  std::string reason;
};

/// Why each variant is chosen or not, from the highest priority down. It needs no template and no device.
TREADLE_API std::vector<VariantVerdict> explain_variants(const Package& package, const PortTypes& inputs,
                                                         const PackageCall& call, const WebGpuProfile& device);

struct RenderedShader {
  std::string variant;
  std::string pass;
  std::string file;
  std::string source;                 ///< As a browser would get it.
  std::array<int64_t, 3> workgroups;  ///< Of its first dispatch.
  int64_t dispatches = 1;
};

/// The distinct shaders of a call, in the order that they first run.
TREADLE_API std::vector<RenderedShader> render_shaders(const Package& package, const PortTypes& inputs,
                                                       const PackageCall& call, const WebGpuProfile& device);

/// Which cases of test.json or bench.json to run.
struct CaseFilter {
  std::string name;     ///< Those whose name contains it.
  std::string variant;  ///< Only on this variant, where it is eligible.
};

struct PackageCase {
  std::string name;
  PortTypes inputs;
  PackageCall call;
};

/// The calls in `file`, which is "test.json" or "bench.json", without those that it marks as known gaps.
TREADLE_API std::vector<PackageCase> list_cases(const Package& package, const std::string& file,
                                                const CaseFilter& filter = {});

struct PackageTestResult {
  enum class Status : uint8_t { passed, failed, skipped };

  std::string name;
  std::string variant;  ///< Empty if it did not get as far as one.
  Status status = Status::passed;
  std::string message;
  std::vector<RenderedShader> shaders;
};

/// Runs each case of test.json on every variant that is eligible for it. Outputs that the file gives no values for are
/// compared with Treadle's own ONNX operator, on the CPU. Errors in a case become results, except for `DeviceLost`.
TREADLE_API void test_package(const Package& package, const Device& device, const CaseFilter& filter,
                              const std::function<void(const PackageTestResult&)>& report);

struct BenchOptions {
  CaseFilter cases;
  std::string preset;  ///< Only the cases that have it, such as "smoke".
  bool search = true;  ///< Also tries the file's `tunableSpace`.
};

struct PackageTiming {
  std::string variant;
  PackageValues tunables;
  double seconds = 0;   ///< The device's time for one call.
  std::string failure;  ///< Why there is no time, such as a wrong result.
};

struct PackageBenchResult {
  std::string name;
  PackageTiming chosen;  ///< With the manifest's own tunables.
  PackageTiming best;    ///< Of that and the candidates.
  std::vector<PackageTiming> candidates;
  std::optional<double> built_in_seconds;  ///< Of Treadle's own operator, on the same device.
  std::string no_built_in;                 ///< Why there is none.
  /// For one call, as the case's metrics count them.
  std::optional<double> bytes;
  std::optional<double> operations;
};

/// Times each case of bench.json. Errors in a case become results, except for `DeviceLost`.
TREADLE_API void bench_package(const Package& package, const Device& device, const BenchOptions& options,
                               const std::function<void(const PackageBenchResult&)>& report);

}  // namespace treadle
