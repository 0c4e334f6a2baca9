#pragma once

#include "jinja/fields.h"

namespace treadle::llm {

/// Rotary position embedding: features i and i + half of a head turn together, by the position times frequency i.
struct Rotation {
  /// With the scaling that a config.json asks for.
  static Rotation from(const jinja::Fields& config, int64_t head_size, int64_t context, double usual_base);

  std::vector<float> frequencies;
  double magnitude = 1;
  int64_t reach = 0;  ///< The context that the scaling stretches to; 0 if it does not say.
};

}  // namespace treadle::llm
