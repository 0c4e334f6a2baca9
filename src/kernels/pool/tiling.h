#pragma once

#include "kernels/pool/pool.h"

namespace treadle::kernels {

/// Gives each invocation a tile of a pooling's outputs.
class PoolTiling {
 public:
  /// The configuration's `inner`, `middle` and `outer` are the tile's sides along the last three axes.
  PoolTiling(const PoolProblem& problem, const Capabilities& capabilities, const Config& config);

  int side(size_t axis) const { return tile_[axis]; }
  const std::vector<int>& tile() const { return tile_; }

  /// Adds a kernel that calls `body` with the first output of each tile.
  void for_each_tile(Recipe& recipe, std::string_view name,
                     FunctionRef<void(const Builder&, const Coordinates&)> body) const;

  /// Whether a coordinate of a tile's output is inside the output.
  Condition has_output(size_t axis, const Index& at) const;

 private:
  Shape outputs_;
  std::vector<int> tile_;
  int workgroup_size_ = 128;
  /// Each run of this many invocations stays in one row of the innermost axis, as SIMD loops want.
  int row_width_ = 1;
};

/// Beyond this many reads in a tile, compiling takes too long and registers run out.
inline int largest_patch(const Capabilities& capabilities) { return capabilities.slow_compiler ? 64 : 256; }

/// Whether an invocation can take several windows.
Condition has_small_window(const PoolProblem& problem, const Capabilities& capabilities);

/// Tiles for a window of at most `largest_patch` inputs, the heuristic's first.
std::vector<Config> tile_configurations(const PoolProblem& problem, const Capabilities& capabilities,
                                        sym::Hints& hints);
/// A tile that extends along the innermost axis alone.
std::vector<Config> run_configurations(const PoolProblem& problem, const Capabilities& capabilities, sym::Hints& hints);

/// 0 <= `at` < `size`, in a form that aligned runs of up to `run` coordinates share, so that they merge into vectors.
Condition within_runs(const Index& at, const Index& size, int run);

/// The channels that one vector holds, if they are innermost; else 1.
int channels_in_vector(const PoolProblem& problem, const Capabilities& capabilities);

}  // namespace treadle::kernels
