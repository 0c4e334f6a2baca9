#pragma once

#include <mutex>

#include "lazy/trace.h"
#include "treadle/array.h"
#include "treadle/sparse/matrix.h"

// Where a matrix has entries, and what has been worked out about that. All indices are int32.
namespace treadle::sparse {

/// Leaves room for a kernel's last tile.
constexpr int64_t most_entries = (int64_t{1} << 31) - (1 << 16);

/// A value that is made at its first use, and outside any function that is being compiled.
template <class T>
class Cached {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) {
      const lazy::Trace::Pause pause;
      value_.emplace(make());
    }
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

/// The pattern as compressed rows, which is what kernels read.
struct ByRows {
  Tensor offsets;
  Tensor indices;
  std::optional<Tensor> sources;  ///< Where each entry's value is among the matrix's, unless it is in its own place.
  Tensor granule_rows;            ///< See `kernels::sparse::ProductProblem`.
  int64_t longest_row;
};

/// See `kernels::sparse::Levels`.
struct Levels {
  Tensor order;
  Tensor starts;
  int64_t widest;
};

/// A row and a column for each of the values, flattened.
struct Places {
  Tensor rows;
  Tensor columns;
};

class Pattern {
 public:
  /// `major` holds the offsets, or the rows of COO. ELL has no use for it. `block` is that of BSR.
  Pattern(Format format, Shape shape, Tensor major, Tensor indices, Shape block = {1, 1});

  Places places() const;
  const ByRows& by_rows() const;
  /// Whether it is CSR, with columns that ascend in every row.
  bool is_canonical() const;
  const Levels& levels(Triangle triangle) const;
  /// Of CSR, CSC or COO.
  const std::shared_ptr<const Pattern>& transposed() const;

  const Format format;
  const Shape shape;
  const Tensor major;
  const Tensor indices;
  const Shape block;

 private:
  Cached<ByRows> by_rows_;
  Cached<bool> is_canonical_;
  std::array<Cached<Levels>, 2> levels_;
  Cached<std::shared_ptr<const Pattern>> transposed_;
};

/// The offsets, the indices and the values in `dtype`, as src/ops/sparse.h takes them.
std::vector<Tensor> compressed(const Matrix& a, DType dtype);

/// For each of `count` entries, the segment between `offsets` that it is in.
Tensor segment_of_each(const Tensor& offsets, int64_t count);
/// The offsets of `count` segments, each of which has the ascending `keys` of `stride` neighbouring values.
Tensor offsets_of(const Tensor& keys, int64_t count, int64_t stride = 1);
Tensor sum_segments(const Tensor& values, const Tensor& offsets);

inline Tensor counting(int64_t count, const Tensor& like) { return arange(0, count, 1, {like.dtype(), like.device()}); }
inline Tensor flattened(const Tensor& x) { return reshape(x, {x.size()}); }
/// Waits for the device.
inline int64_t read_integer(const Tensor& x) { return astype(x, DType::i64).to_vector<int64_t>()[0]; }

}  // namespace treadle::sparse
