#pragma once

#include "kernels/gemm/gemm.h"

// The product for devices with SIMD loops: a workgroup is a tile, which `ir::dot` sums from A in place and a panel of
// B.
namespace treadle::kernels::gemm {

/// Float32 rows of A. The depth is cut into segments of one length, each of which is evenly spaced in memory.
struct Segments {
  Memory memory;
  Index count = 1;
  Index length;
  Index step = 1;
  std::function<Source::Address(const Index& batch, const Index& m, const Index& segment)> start;
};

/// Float32 columns of B, a tile's width of neighbours at a time.
struct Panels {
  Memory memory;
  Index step;  ///< Along the depth.
  std::function<Index(const Index& batch, const Index& panel)> start;
  /// If it is set, it gives the batch of B for a batch of A.
  std::function<Index(const Builder& k, const Index& batch)> matrix;
};

bool has_simd_product(DType dtype, const Capabilities& capabilities);

/// The width of panels for `n` columns that serves any number of rows. Packed weights can then serve every plan.
int fixed_panel_width(int64_t n);
/// The configurations that have it.
std::vector<Config> fixed_width_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints);

/// Their "n" is the width of a panel.
std::vector<Config> simd_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints);

/// Copies B so that each panel is one stretch of memory. If it is constant, that happens once, at load.
Panels pack_panels(Recipe& recipe, const Sizes& sizes, int width, const decltype(Source::load)& load);

/// `input`, as something that must be computed into memory unless it is there as float32 already.
Input as_float32(Input input);

/// An invocation's element of the product, which lies in row `m` if `has_row`, and in the columns of `panel`.
using TileSum = FunctionRef<Value(const Builder& k, const Index& batch, const Index& m, const Condition& has_row,
                                  const Index& panel)>;
void build_simd_tiles(Recipe& recipe, const Sizes& sizes, const Store& store, const Config& config, TileSum sum);

void build_simd(Recipe& recipe, const Sizes& sizes, const Segments& a, const Panels& b, const Store& store,
                const Config& config);

}  // namespace treadle::kernels::gemm
