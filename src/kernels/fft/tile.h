#pragma once

#include "kernels/fft/roots.h"

// Stockham's transform of a few lines by one workgroup. Each stage is butterflies in registers, and the points change
// hands through shared memory between stages.
namespace treadle::kernels::fourier {

struct TileShape {
  int64_t length = 1;
  std::vector<int64_t> radices;  ///< By stage.
  int64_t team = 1;              ///< Invocations for each line.
  int64_t lines = 1;
  /// Whether neighbouring invocations take neighbouring lines, and not points, in the first and the last stage.
  bool reads_across = false;
  bool writes_across = false;
  bool planar = false;  ///< Shared memory has the parts apart and the lines innermost, as SIMD loops like them.

  int invocations() const { return static_cast<int>(team * lines); }
  /// The most that an invocation holds in any stage.
  int64_t points_held() const;
  /// The complex numbers from one line to the next in shared memory.
  int64_t pitch() const;
  std::vector<Twiddles::Matrix> twiddles() const;
};

/// The most points that a workgroup can hold.
int64_t tile_capacity(DType dtype, const Capabilities& capabilities);

/// The stages and team for one line, with no composite radix above `radix`.
TileShape shape_for_line(int64_t length, int64_t radix, const Capabilities& capabilities);

/// In shared memory, `gap` unused slots follow each `block` of points.
struct Padding {
  int64_t block = 1;
  int64_t gap = 0;
};

struct Place {
  Index line;  ///< In the tile.
  Index point;
  Condition owned = true;  ///< Where it fails, the value is of no use.

  bool operator==(const Place&) const = default;
};

/// What one invocation holds of a tile.
struct Share {
  std::vector<Place> places;
  std::vector<Complex> values;
};

class Tile {
 public:
  Tile(const Builder& k, DType dtype, const TileShape& shape, const Twiddles& twiddles);

  /// Where to load the points, so that the first stage needs no exchange.
  std::vector<Place> first_places() const { return inputs_of(0); }

  Share transform(Share share);

  /// The values at `places`, from whoever holds them.
  std::vector<Complex> exchange(const Share& share, const std::vector<Place>& places, const Padding& padding = {});

 private:
  /// The butterflies that this invocation does in a stage. Their `point` is their number.
  std::vector<Place> butterflies_of(size_t stage) const;
  std::vector<Place> inputs_of(size_t stage) const;

  const Builder& k_;
  DType dtype_;
  const TileShape& shape_;
  const Twiddles& twiddles_;
  int64_t pitch_;
  std::optional<Buffer> shared_;
};

}  // namespace treadle::kernels::fourier
