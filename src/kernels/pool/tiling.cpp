#include "kernels/pool/tiling.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/math.h"

namespace treadle::kernels {

PoolTiling::PoolTiling(const PoolProblem& problem, const Capabilities& capabilities, const Config& config)
    : outputs_(problem.output.shape), tile_(outputs_.size(), 1) {
  constexpr std::array sides{"inner", "middle", "outer"};
  for (size_t i = 0; i < std::min(sides.size(), tile_.size()); ++i) {
    const auto found = config.find(sides[i]);
    if (found == config.end()) continue;
    require(found->second >= 1 && found->second <= 64, "{} must be from 1 to 64, got {}", sides[i], found->second);
    tile_[tile_.size() - 1 - i] = found->second;
  }
  if (!capabilities.simd_loops) return;
  const int64_t row = ceil_div(outputs_.back(), tile_.back()).constant().value_or(64);
  if (row > 4) row_width_ = static_cast<int>(round_up(ceil_div(row, ceil_div(row, 256)), 16));
  workgroup_size_ = 1024 / row_width_ * row_width_;
}

void PoolTiling::for_each_tile(Recipe& recipe, std::string_view name,
                               FunctionRef<void(const Builder&, const Coordinates&)> body) const {
  Shape counts;
  for (size_t i = 0; i < tile_.size(); ++i) counts.push_back(ceil_div(outputs_[i], tile_[i]));
  counts.back() = ceil_div(counts.back(), row_width_);
  const Index rows = sym::product(counts);
  const int rows_in_workgroup = workgroup_size_ / row_width_;
  recipe.kernel(name, {ceil_div(rows, rows_in_workgroup), workgroup_size_}, [&](const Builder& k) {
    const Index row = k.workgroup_index() * rows_in_workgroup + k.local_index() / row_width_;
    k.when(row < rows, [&] {
      Coordinates at = sym::unflatten(row, counts);
      // Every tap repeats these, and quotients of symbols are slow to reason about, so they get names of their own.
      for (size_t i = 0; i < at.size() && !rows.constant(); ++i) at[i] = k.index(at[i], counts[i]);
      at.back() = at.back() * row_width_ + k.local_index() % row_width_;
      for (size_t i = 0; i < at.size(); ++i) at[i] *= tile_[i];
      k.when(row_width_ == 1 || at.back() < outputs_.back(), [&] { body(k, at); });
    });
  });
}

Condition PoolTiling::has_output(size_t axis, const Index& at) const {
  if (is_multiple(outputs_[axis], tile_[axis])) return true;
  return within_runs(at, outputs_[axis], axis + 1 == tile_.size() ? tile_[axis] : 1);
}

Condition within_runs(const Index& at, const Index& size, int run) {
  int shared = run & -run;
  while (!is_multiple(size, shared)) shared /= 2;
  return within(at / shared, size / shared);
}

int channels_in_vector(const PoolProblem& problem, const Capabilities& capabilities) {
  if (problem.axes.back().slides()) return 1;
  int channels = std::clamp(capabilities.max_vector_bytes / byte_width(problem.input.dtype), 1, 8);
  while (!is_multiple(problem.axes.back().input, channels)) channels /= 2;
  return channels;
}

}  // namespace treadle::kernels
