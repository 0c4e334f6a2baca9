#pragma once

#include "kernels/reduce/reduce.h"

namespace treadle::kernels {

/// Element `i` of the output reduces those of the vector `input` from `offsets[i]` up to `offsets[i + 1]`, which lie
/// from 0 to its length.
struct SegmentsProblem {
  Reducer reducer = Reducer::sum;
  Input input;
  Input offsets;
  Output output;
};

void reduce_segments(Recipe& recipe, const SegmentsProblem& problem);

}  // namespace treadle::kernels
