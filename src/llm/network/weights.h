#pragma once

#include "ir/capabilities.h"
#include "llm/network/architecture.h"
#include "llm/network/checkpoint.h"
#include "ops/value.h"
#include "treadle/language_model.h"

namespace treadle::llm {

using ops::Value;

/// Rows for a projection to read. If they come from an RMS norm, a product of one row can do that norm itself.
struct Features {
  Value rows;
  Value before_norm;  ///< Empty otherwise, as are the gains.
  Value gains;
  double epsilon = 0;
};

/// A checkpoint's arrays as constants of a graph. Casting, joining and quantising them are graph work too, so the
/// device does it once, at load.
class Weights {
 public:
  struct Projection {
    std::string name;  ///< Without ".weight" or ".bias".
    int64_t outputs;
    Share::Range taken;
  };

  Weights(Checkpoint checkpoint, DType dtype, Quantization quantization, ir::Capabilities capabilities)
      : checkpoint_(std::move(checkpoint)),
        dtype_(dtype),
        quantization_(quantization),
        capabilities_(std::move(capabilities)) {}

  /// Of matrices, of what they multiply, and of the cache.
  DType dtype() const { return dtype_; }
  bool contains(const std::string& name) const { return checkpoint_.contains(name); }
  bool differ(const std::string& name, const std::string& other) const { return checkpoint_.differ(name, other); }

  /// In float32.
  Value exact(const std::string& name, const std::vector<int64_t>& shape) const;
  Value matrix(const std::string& name, int64_t rows, int64_t columns) const;

  /// `x` times the transpose of `matrix`, in float32. It keeps 8 bits at least, since with 4 GPT-2 writes nonsense.
  Value logits(const Features& x, const Value& matrix) const;
  /// With its bias, if it has one. A checkpoint that `is_transposed` keeps its matrices as [inputs, outputs].
  Value linear(const Features& x, const Projection& projection, bool is_transposed = false) const;
  /// Those of queries, keys and values as one, side by side. They keep 8 bits at least: they are a small part of a
  /// model, and rounding them to 4 does half of the harm.
  Value heads(const Features& x, const std::vector<Projection>& projections, bool is_transposed = false) const;
  /// silu(gate) * up in one launch, or an empty value where that cannot be had.
  Value gated(const Features& x, const Projection& gate, const Projection& up) const;
  /// Each of `tiles` times the transpose of the one of `matrices` that it `picks`, in float32.
  Value picked(const Value& tiles, const std::vector<Value>& matrices, const Value& picks) const;
  /// What `x`, which is a range of a projection's inputs, adds to its outputs. The bias is not part of that.
  Value partial(const Value& x, const std::string& name, int64_t outputs, int64_t inputs, Share::Range range,
                bool is_transposed) const;
  /// `x` plus the projection's bias, if it has one.
  Value biased(const Value& x, const std::string& name) const;

 private:
  Value stored(const std::string& name, const std::vector<int64_t>& shape) const;
  Value oriented(const std::string& name, int64_t outputs, int64_t inputs, bool is_transposed) const;
  Quantization at_least_bytes() const {
    return quantization_ == Quantization::int4 ? Quantization::int8 : quantization_;
  }
  Value side_by_side(const Features& x, const std::vector<Projection>& projections, bool is_transposed,
                     Quantization quantization) const;
  Value taken(const Projection& projection, const Value& x, bool is_transposed) const;
  /// Empty unless `x` is one row, and the device has a kernel for it.
  Value project_row(const Features& x, const std::vector<Value>& matrices, Quantization quantization) const;
  Value project(const Features& x, const Value& matrix, Quantization quantization) const;

  Checkpoint checkpoint_;
  DType dtype_;
  Quantization quantization_;
  ir::Capabilities capabilities_;
};

}  // namespace treadle::llm
