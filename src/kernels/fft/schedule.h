#pragma once

#include "kernels/fft/lines.h"
#include "kernels/fft/tile.h"

// What both variants use: how to fill a workgroup, and the kernel around a tile.
namespace treadle::kernels::fourier {

/// Neighbouring lines that make up the shortest access that wastes no bandwidth.
inline int64_t lines_in_a_sector(DType dtype) { return 16 / byte_width(dtype); }

/// Each has "radix", the largest composite one; "invocations", the workgroup size to aim for; and "run", the lines to
/// take together where memory runs across them.
std::vector<Config> tile_configurations(DType dtype, int64_t length, bool across, bool is_padded,
                                        const Capabilities& capabilities);

/// For transforms of `length` points, which is `lines.length` unless the lines are padded.
TileShape shape_tile(Recipe& recipe, const Lines& lines, int64_t length, const Config& config);

/// Adds a kernel in which `body` gets a tile, and the first of its lines.
void for_each_tile(Recipe& recipe, const Lines& lines, const TileShape& shape, const Twiddles& twiddles,
                   FunctionRef<void(const Builder&, Tile&, const Index& first)> body);

/// Adds the kernel that loads, transforms and stores `lines`.
void transform_tiles(Recipe& recipe, const Lines& lines, const TileShape& shape, const Twiddles& twiddles);

Share load_share(const Builder& k, const Lines& lines, const Tile& tile, const Index& first, const TileShape& shape);
void store_share(const Builder& k, const Lines& lines, Tile& tile, const Index& first, const TileShape& shape,
                 const Share& share);

}  // namespace treadle::kernels::fourier
