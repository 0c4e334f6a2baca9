#pragma once

#include "kernels/family.h"

// The tiled matrix product behind matmul and convolution: c[batch, m, n] is the sum over k of a[batch, m, k] *
// b[batch, n, k]. For each operand, m or n is its "outer" index and k its "depth".
namespace treadle::kernels::gemm {

struct Sizes {
  Index batch;
  Index m;
  Index n;
  Index k;
  DType dtype = DType::f32;
  bool tf32 = false;
};

/// Runs the epilogue and writes. Neighbours along n are best for memory.
using Store = std::function<void(const Builder& k, const Index& batch, const Index& m, const Index& n,
                                 const Value& value, const Condition& guard)>;

/// An operand that invocations read themselves.
struct Source {
  struct Address {
    Index index;
    Condition exists;  ///< Elsewhere the element is zero.
  };

  bool along_depth = true;  ///< Which way its memory runs.
  /// In the compute type; zero where `guard` fails.
  std::function<Value(const Builder& k, const Index& batch, const Index& outer, const Index& depth,
                      const Condition& guard)>
      load;

  /// Set if each aligned run of 16 bytes can be copied whole, with zeros for any part past the end.
  std::optional<Memory> memory;
  std::function<Address(const Index& batch, const Index& outer, const Index& depth)> address;

  static Source in_memory(const Memory& memory, bool along_depth, decltype(address) address);
};

struct Problem {
  Sizes sizes;
  Source a;
  Source b;
  Store store;
  /// If it is set, a tile is computed only where it holds.
  std::function<Condition(const Index& end_m, const Index& first_n)> needs_tile;

  struct Minuend {
    Memory memory;
    std::function<Index(const Index& batch, const Index& m, const Index& n)> index;
  };
  /// Set if `store` takes the product from this matrix in place, so that a schedule may do that itself. Its rows are
  /// aligned, and padded to whole pairs.
  std::optional<Minuend> minuend;

  Condition needs(const Index& tile_row, int tile_m, const Index& tile_column, int tile_n) const {
    return needs_tile ? needs_tile((tile_row + 1) * tile_m, tile_column * tile_n) : true;
  }
};

/// An operand that the tensor copy engine reads, 128 bytes of depth at a time.
struct TensorSource {
  Memory memory;
  ir::TensorMapLayout layout;  ///< Without its box and swizzle.
  bool along_depth = true;
  std::function<std::vector<Index>(const Index& batch, const Index& outer, const Index& depth)> coordinates;
  std::optional<DType> codes;  ///< The 8-bit float that a memory of bytes holds.
};

/// A stack of matrices, read with memory running along its depth or across it. `depth_axis` is one of the last two. It
/// is copied first if the engine cannot follow its strides.
TensorSource tensor_source(Recipe& recipe, const Input& matrices, size_t depth_axis, bool along_depth);

/// The largest power of two, up to a cache line of 128 bytes, that divides the distance between the lines of each
/// operand. The engine takes longer over lines that are less aligned.
struct LineAlignments {
  int a = 128;
  int b = 128;
};
int line_alignment(const Index& stride, DType dtype);
/// That of what `tensor_source` gives.
int line_alignment(const Input& matrices, size_t depth_axis, bool along_depth);

struct TensorProblem {
  Sizes sizes;
  TensorSource a;
  TensorSource b;
  Store store;
  /// If it is set, which matrix of `b` a batch meets.
  std::function<Index(const Builder& k, const Index& batch)> pick;
};

/// The elements in 16 bytes.
inline int run_length(DType dtype) { return 128 / bit_width(dtype); }

/// Each invocation accumulates a small block with ordinary arithmetic. It runs anywhere, on any type.
std::vector<Config> plain_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints);
void build_plain(Recipe& recipe, const Problem& problem, const Config& config);

/// Each subgroup multiplies fragments.
std::optional<kernel::MatrixShape> matrix_shape_for(const Sizes& sizes, const Capabilities& capabilities);
std::vector<Config> mma_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints);
void build_mma(Recipe& recipe, const Problem& problem, const Config& config);

/// One warp feeds tensor copies to warpgroups that multiply straight from shared memory.
bool has_warpgroup_product(const Sizes& sizes, const Capabilities& capabilities);
std::vector<Config> warpgroup_configurations(const Sizes& sizes, const LineAlignments& alignments,
                                             const Capabilities& capabilities, sym::Hints& hints);
void build_warpgroup(Recipe& recipe, const TensorProblem& problem, const Config& config);

/// Builds `problem` with its depth cut into `parts` that run side by side, and then adds them up in order.
void split_depth(Recipe& recipe, const Problem& problem, int parts, FunctionRef<void(const Problem&)> build);

/// The half of that which any schedule can use: `build` gets sizes whose batches are the parts, and where to put them.
void add_parts(Recipe& recipe, const Sizes& whole, const Store& store, int parts, const Index& part_depth,
               FunctionRef<void(const Sizes&, const Store&)> build);

/// Into how many parts to cut the depth, so that `tiles` workgroups become enough to fill the device.
int parts_to_fill(int64_t tiles, int64_t depth, const Capabilities& capabilities);

/// The tile that a workgroup takes. Those that run together form a patch, and so share operands in the cache.
struct TilePlace {
  Index batch;
  Index m;  ///< In tiles, as is `n`.
  Index n;
};
TilePlace place_tile(const Index& tile, const Index& batch, const Index& tiles_m, const Index& tiles_n, int tile_n);

/// `index < size`, for an index in a whole number of tiles.
inline Condition in_tiled_range(const Index& index, const Index& size, int tile) {
  return is_multiple(size, tile) ? true : index < size;
}

}  // namespace treadle::kernels::gemm
