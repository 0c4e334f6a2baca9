#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "treadle/device.h"
#include "treadle/hub.h"
#include "treadle/package.h"
#include "treadle/plan.h"
#include "treadle/tensor.h"

namespace treadle {

enum class Precision : uint8_t {
  f32,
  tf32,  ///< Lets matrix units round the float32 operands of products to 10 bits of mantissa.
  f16,   ///< Gives float32 products, convolutions and attention float16 operands. The rest stays float32.
};

struct ModelOptions {
  Device device = Device();
  Precision precision = Precision::f32;
  /// Sizes for named dimensions, which are then built into the kernels.
  std::map<std::string, int64_t> dimensions;
  /// The kernel variant to use for a family, wherever it applies.
  std::map<std::string, std::string> variants;
  /// The most bytes of device memory for its weights, its runs and those of its outputs that are still held. Work that
  /// needs more throws `OutOfMemory`. 0 is no limit.
  int64_t memory_limit = 0;
  /// For a model that comes from the Hub.
  DownloadProgress on_download;
  /// Each serves the nodes that have its domain and name, in place of any other operator. They need a WebGPU device.
  std::vector<Package> packages;
};

/// One axis of an input or output, as the model declares it.
struct Dimension {
  std::optional<int64_t> size;  ///< Nothing if it varies.
  std::string name;             ///< May be empty.
};

struct TensorInfo {
  std::string name;
  std::optional<DType> dtype;                   ///< Nothing if undeclared, which only an output can be.
  std::optional<std::vector<Dimension>> shape;  ///< Nothing if even the rank is undeclared.
  bool required = true;                         ///< False for an input that has a default or is optional.
  bool is_sequence = false;                     ///< Its type and shape are then those of its items.
  bool is_optional = false;                     ///< It may be absent, and not merely left to a default.
};

struct ModelMetadata {
  std::string producer;
  std::string graph_name;
  std::string domain;
  std::string description;
  int64_t version = 0;
  std::map<std::string, std::string> properties;
};

/// Both ends are included.
struct SizeRange {
  int64_t minimum = 1;
  int64_t maximum = 1;
};

/// Where a run first goes wrong.
struct Fault {
  std::string node;  ///< Such as "Conv node 'stem'".
  std::string value;
  std::string description;
};

/// An ONNX model, loaded for one device. Copies share it, and any thread may run it.
class TREADLE_API Model {
 public:
  /// `path` names a file, or one on Hugging Face's Hub as `hf://OWNER/NAME/FILE`. The file and its external data stay
  /// mapped, and must not change while the model lives.
  static Model load(const std::string& path, const ModelOptions& options = {});
  /// Copies `bytes`. Such a model cannot have external data.
  static Model from_bytes(std::span<const std::byte> bytes, const ModelOptions& options = {});

  /// In the model's order.
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const ModelMetadata& metadata() const;
  const Device& device() const;

  /// Inputs may be on the host or on the model's device. The outputs are new tensors on the device.
  NamedTensors run(const NamedTensors& inputs) const;

  /// Compiles all that runs will need while each named dimension stays in its range. Every dimension that varies needs
  /// a range; one without a name is called `INPUT:AXIS`.
  void prepare(const std::map<std::string, SizeRange>& ranges = {}) const;

  /// The plan for these inputs, as text for people: its kernels, their variants, its memory and its work on the host.
  std::string inspect(const NamedTensors& inputs) const;
  /// The same plan for programs, in the order that it runs.
  std::vector<PlanStep> steps(const NamedTensors& inputs) const;
  /// `steps`, with the time that each takes on its own.
  std::vector<PlanStep> profile(const NamedTensors& inputs) const;

  /// The first node whose result holds a NaN.
  std::optional<Fault> find_nan(const NamedTensors& inputs) const;
  /// The first node whose result differs from that on `reference`, which runs at full precision with no forced variant.
  /// A float may differ by `tolerance` times its tensor's largest magnitude: by default 1e-3 in float32, 1e-9 in
  /// float64 and 3e-2 in the half types.
  std::optional<Fault> find_difference(const NamedTensors& inputs, const Device& reference,
                                       std::optional<double> tolerance = {}) const;

 private:
  struct State;

  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace treadle
