#pragma once

#include "kernels/family.h"
#include "kernels/fft/complex.h"

namespace treadle::kernels::fourier {

/// Forward complex transforms of `count` lines. Inverse and real transforms are these with other loads and stores.
struct Lines {
  /// Zero where `guard` fails.
  using Load = std::function<Complex(const Builder& k, const Index& line, const Index& point, const Condition& guard)>;
  using Store = std::function<void(const Builder& k, const Index& line, const Index& bin, const Complex& value,
                                   const Condition& guard)>;
  using MirroredStore = std::function<void(const Builder& k, const Index& line, const Index& bin, const Complex& value,
                                           const Complex& mirror, const Condition& guard)>;
  using Between = std::function<Complex(const Builder& k, const Index& line, const Index& bin, const Complex& value,
                                        const Complex& mirror, const Condition& guard)>;

  DType dtype = DType::f32;
  Index count;
  int64_t length = 1;
  /// Whether memory runs from line to line, and not along them.
  bool reads_across = false;
  bool writes_across = false;

  Load load;
  Store store;
  /// If set, it takes the place of `store`, and also gets the bin at minus its own.
  MirroredStore store_mirrored;
  /// If set, the lines are transformed twice, and this makes the second transform's points of the first one's bins.
  Between between;
  bool needs_mirrors_between = false;
};

/// One kernel, in which a workgroup keeps whole lines on chip.
extern const Variant<Lines> resident_fft;
/// Several kernels, each a transform over one factor of the length.
extern const Variant<Lines> passes_fft;

}  // namespace treadle::kernels::fourier
