#pragma once

#include "llm/network/rotation.h"

namespace treadle::llm {

enum class Activation : uint8_t { silu, gelu, gelu_tanh, relu };

struct Experts {
  int64_t count = 0;
  int64_t chosen = 0;
  int64_t hidden = 0;
  bool renormalizes = true;  ///< The weights of those chosen add up to 1.
};

struct Layer {
  double scale = 1;    ///< Of attention's scores.
  int64_t window = 0;  ///< If positive, a token sees only so many.
  bool has_experts = false;
};

/// The parts of a layer that this process computes. The results of all ranks' parts add up.
struct Share {
  struct Range {
    int64_t first = 0;
    int64_t count = 0;

    Range operator*(int64_t factor) const { return {first * factor, count * factor}; }
  };

  bool is_partial = false;
  Range heads;
  Range key_heads;
  Range hidden;
  Range expert_hidden;
};

/// What a config.json says of a model.
struct Architecture {
  /// Throws `Unsupported` for a family that is not known.
  static Architecture from(const jinja::Fields& config);

  /// Throws `Unsupported` if there are more ranks than parts.
  Share share_of(int rank, int ranks) const;

  std::string family;  ///< Its model_type.
  int64_t vocabulary = 0;
  int64_t context = 0;
  int64_t width = 0;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t key_heads = 0;
  int64_t head_size = 0;
  double epsilon = 0;
  Activation activation = Activation::silu;
  bool ties_embeddings = false;
  bool normalizes_heads = false;
  Rotation rotation;
  Experts experts;
  std::vector<Layer> layers;
};

}  // namespace treadle::llm
