#include "treadle/primitives.h"

#include <cfloat>
#include <cmath>

#include "array/operands.h"
#include "base/dtype.h"
#include "base/error.h"
#include "kernels/reduce/reduce.h"
#include "lazy/defer.h"
#include "ops/ordering.h"
#include "ops/selection.h"
#include "treadle/array.h"

namespace treadle::primitives {
namespace {

kernels::Reducer reducer_for(Reduction reduction) {
  using enum kernels::Reducer;
  return std::array{sum, product, min, max}.at(static_cast<size_t>(reduction));
}

std::pair<Tensor, Tensor> both(const std::vector<Tensor>& results) { return {results[0], results[1]}; }

int64_t read_count(const Tensor& mask) { return lazy::defer("count", ops::count_true, mask).to_vector<int64_t>()[0]; }

}  // namespace

Tensor scan(const Tensor& x, const ScanOptions& options) {
  return lazy::defer("scan", options.exclusive ? ops::exclusive_scan : ops::scan, x, options.axis,
                     reducer_for(options.reduction), options.heads);
}

Tensor segmented_reduce(const Tensor& x, const Tensor& offsets, Reduction reduction) {
  return lazy::defer("segmented_reduce", ops::reduce_segments, x, offsets, reducer_for(reduction));
}

std::pair<Tensor, Tensor> sort_pairs(const Tensor& keys, const Tensor& values, int64_t axis, bool descending) {
  return both(lazy::defer("sort_pairs", ops::sort_pairs, keys, values, axis, descending));
}

std::pair<Tensor, Tensor> top_k(const Tensor& x, int64_t k, int64_t axis, bool largest) {
  return both(lazy::defer("top_k", ops::top_k, x, k, axis, largest));
}

Tensor select(const Tensor& x, const Tensor& mask) {
  require(mask.dtype() == DType::boolean, "select: the mask must be boolean, got {}", mask.dtype());
  // While tracing, only the mask may have elements.
  if (is_tracing() || is_complex(x.dtype()) || x.size() == 0)
    return defer(lazy::by_parts("select"), ops::compress, x, mask, read_count(mask));
  const auto [roomy, found] = both(lazy::defer("select", ops::compress_and_count, x, mask));
  eval({roomy, found});
  const int64_t count = found.to_vector<int64_t>()[0];
  Tensor chosen = index(roomy, {Slice{0, count}});
  if (count * 4 >= x.size()) return chosen;
  // So few should not keep room for all alive.
  chosen = lazy::defer("select", +[](const ops::Value& values) { return values; }, chosen);
  eval({chosen});
  return chosen;
}

std::pair<Tensor, Tensor> partition(const Tensor& x, const Tensor& mask) {
  return {lazy::defer("partition", ops::stable_partition, x, mask), lazy::defer("partition", ops::count_true, mask)};
}

std::pair<Tensor, Tensor> run_lengths(const Tensor& x) {
  const Tensor is_start = lazy::defer("run_lengths", ops::run_starts, x);
  const Tensor starts = lazy::defer("run_lengths", ops::true_positions, is_start, read_count(is_start));
  return {take(x, starts), lazy::defer("run_lengths", ops::run_lengths, starts, x.size())};
}

Tensor bincount(const Tensor& integers, int64_t bins) {
  return lazy::defer("bincount", ops::bincount, reshape(integers, {-1}), bins);
}

Tensor histogram(const Tensor& x, const Tensor& edges) {
  require(edges.shape().size() == 1 && edges.size() > 1,
          "histogram: the edges must be a vector of two or more, got the shape {}", edges.shape());
  const int64_t bins = edges.size() - 1;
  const Tensor near = edges.device() ? edges : edges.to(array::device_for(x));
  const lazy::Routine routine;
  return routine.finish(
      bincount(where(equal(x, index(near, {-1})), bins, searchsorted(near, x, SearchSide::right)) - 1, bins));
}

std::pair<Tensor, Tensor> histogram(const Tensor& x, int64_t bins, double low, double high) {
  require(bins > 0 && bins <= 1 << 24, "histogram: there must be 1 to 2^24 even bins, got {}", bins);
  require(low < high && std::isfinite(high - low), "histogram: the range must be finite and ascend, got {} to {}", low,
          high);
  const Device device = array::device_for(x);
  const DType real = is_float(x.dtype()) ? compute_type(x.dtype()) : default_float(device);
  require(real == DType::f64 || high - low <= FLT_MAX, "histogram: the range is wider than float32 holds");
  const double width = (high - low) / static_cast<double>(bins);
  // `abs` changes nothing, but keeps a shader compiler from fusing the product into the sum.
  const auto edge = [&](const Tensor& number) { return abs(number * width) + low; };

  const lazy::Routine routine;
  const Tensor value = astype(x, real);
  // The quotient may be rounded across an edge, so the edges themselves have the last word.
  const Tensor near = clip(floor((value - low) * (1 / width) + 0.5), 0, bins - 1);
  const Tensor bin = astype(where(value < edge(near), near - 1, near), DType::i32);
  const Tensor counts = bincount(where((value >= low) & (value <= high), bin, -1), bins);
  const Tensor numbers = arange(0, bins + 1, 1, {real, device});
  return {routine.finish(counts), where(numbers < bins, edge(numbers), high)};
}

}  // namespace treadle::primitives
