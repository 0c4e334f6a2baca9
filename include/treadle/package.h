#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "treadle/hub.h"
#include "treadle/tensor.h"

// Hugging Face's WebGPU kernel packages, of manifest spec 2.0 and 2.1. See docs/packages.md.
namespace treadle {

namespace package {
class Contents;
class Runner;
}  // namespace package

/// An attribute, an argument or a tunable.
struct TREADLE_API PackageValue {
  using List = std::vector<PackageValue>;

  template <std::same_as<bool> T>
  PackageValue(T value) : content(value) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  PackageValue(T value) : content(static_cast<int64_t>(value)) {}
  PackageValue(double value) : content(value) {}
  PackageValue(std::string text) : content(std::move(text)) {}
  PackageValue(const char* text) : content(std::string(text)) {}
  template <class T>
  PackageValue(const std::vector<T>& items) : content(List(items.begin(), items.end())) {}

  /// Reads JSON. Other text is a string, or a list if it has commas: `3,3` and `Tanh,Relu` need no brackets or quotes.
  static PackageValue parse(std::string_view text);

  std::string to_json() const;

  std::variant<bool, int64_t, double, std::string, List> content;
};

using PackageValues = std::map<std::string, PackageValue>;

/// What is left out comes from the manifest.
struct OutputRequest {
  std::optional<DType> dtype;
  std::optional<Shape> shape;
};

/// All of a call but its tensors.
struct PackageCall {
  PackageValues attributes;
  PackageValues arguments;
  PackageValues tunables;
  /// Optional outputs to make, and those whose type or shape the manifest cannot tell.
  std::map<std::string, OutputRequest> outputs;
  std::string variant;  ///< It must be eligible. If empty, the manifest chooses.
};

struct PackageOptions {
  /// A package on the Hub needs one of these. Version N is its branch `vN`; a revision wins.
  std::optional<int> version;
  std::string revision;
  /// Allows a package on the Hub whose owner is not `webgpu-kernels`.
  bool trust_remote_code = false;
  /// Also fetches test.json and bench.json from the Hub.
  bool with_checks = false;
  DownloadProgress on_download;
  /// Takes the files of a working copy as they are, whatever metadata.json says.
  bool unsealed = false;
};

/// A package whose digests have been checked. Its files are in memory, and copies share them.
class TREADLE_API Package {
 public:
  /// `source` is a package's folder, its build/webgpu folder, or else `OWNER/NAME` on the Hub.
  static Package open(const std::string& source, const PackageOptions& options = {});

  /// The operator's id, such as "ai.onnx.RNN".
  const std::string& name() const;
  /// In the manifest's order.
  std::vector<std::string> inputs() const;
  std::vector<std::string> outputs() const;
  std::vector<std::string> variants() const;

  /// For Treadle's own use.
  explicit Package(std::shared_ptr<const package::Contents> contents) : contents_(std::move(contents)) {}
  const std::shared_ptr<const package::Contents>& contents() const { return contents_; }

 private:
  std::shared_ptr<const package::Contents> contents_;
};

/// A package on a WebGPU device. Copies share it, and any thread may call it.
class TREADLE_API PackageKernel {
 public:
  explicit PackageKernel(Package package, const Device& device = Device("webgpu"));

  const Package& package() const { return package_; }
  const Device& device() const;

  /// Inputs may be on the host or on the device, and never change: a port that the package updates in place comes back
  /// as a new tensor. The outputs are on the device. A call like a recent one evaluates and compiles nothing.
  NamedTensors operator()(const NamedTensors& inputs, const PackageCall& call = {}) const;

 private:
  Package package_;
  std::shared_ptr<package::Runner> runner_;
};

inline PackageKernel get_kernel(const std::string& source, const PackageOptions& options = {},
                                const Device& device = Device("webgpu")) {
  return PackageKernel(Package::open(source, options), device);
}

}  // namespace treadle
