#pragma once

#include "treadle/array/types.h"

/// The parallel primitives that the array functions lack. Types are kept as they are, so integers wrap. Positions and
/// counts are int64. The same inputs give the same bits in every run.
namespace treadle::primitives {

enum class Reduction : uint8_t { sum, product, min, max };

struct ScanOptions {
  Reduction reduction = Reduction::sum;
  int64_t axis = -1;
  bool exclusive = false;  ///< Each result leaves out its own element.
  /// Booleans that broadcast to the input. The scan starts afresh at each that is true.
  std::optional<Tensor> heads = std::nullopt;
};

TREADLE_API Tensor scan(const Tensor& x, const ScanOptions& options = {});

/// Element `i` reduces the vector `x` from `offsets[i]` up to `offsets[i + 1]`. An empty segment gives the identity. An
/// offset beyond the vector makes the next read from the device throw.
TREADLE_API Tensor segmented_reduce(const Tensor& x, const Tensor& offsets, Reduction reduction = Reduction::sum);

/// The keys in order, and the values, of the same shape, moved with them. It is stable, and NaN is the greatest.
TREADLE_API std::pair<Tensor, Tensor> sort_pairs(const Tensor& keys, const Tensor& values, int64_t axis = -1,
                                                 bool descending = false);
/// The `k` largest or smallest elements in order, and their positions. Of equal ones, the earlier comes first.
TREADLE_API std::pair<Tensor, Tensor> top_k(const Tensor& x, int64_t k, int64_t axis = -1, bool largest = true);

/// The elements of a vector where `mask` is true. It waits for the device, to learn the shape.
TREADLE_API Tensor select(const Tensor& x, const Tensor& mask);
/// Those elements and then the others, each in their order; and how many the first are.
TREADLE_API std::pair<Tensor, Tensor> partition(const Tensor& x, const Tensor& mask);
/// The value and the length of each run of equal neighbours in a vector. It waits for the device, to learn the shape.
TREADLE_API std::pair<Tensor, Tensor> run_lengths(const Tensor& x);

/// How often each of 0 to `bins - 1` occurs. Other integers are passed over.
TREADLE_API Tensor bincount(const Tensor& integers, int64_t bins);
/// How many elements lie from each of the ascending `edges` up to the next. The last bin includes its upper edge.
TREADLE_API Tensor histogram(const Tensor& x, const Tensor& edges);
/// The same for evenly spaced edges, which needs no search; and those edges.
TREADLE_API std::pair<Tensor, Tensor> histogram(const Tensor& x, int64_t bins, double low, double high);

}  // namespace treadle::primitives
