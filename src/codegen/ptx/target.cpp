#include "codegen/ptx/target.h"

#include <limits>

#include "base/error.h"

namespace treadle::ptx {
namespace {

bool is_large_chip(int sm) { return sm >= 90 && sm < 120; }

int64_t shared_kibibytes(int sm) {
  if (sm < 80) return 64;
  if (sm == 80 || sm == 87) return 163;
  return is_large_chip(sm) ? 227 : 99;
}

std::vector<kernel::MatrixShape> matrix_shapes(int sm) {
  if (sm < 80) return {{16, 16, 16, DType::f16}};
  std::vector<kernel::MatrixShape> shapes{{16, 16, 16, DType::f16},
                                          {16, 16, 16, DType::bf16},
                                          {16, 16, 8, DType::f32},
                                          {8, 8, 4, DType::f64, DType::f64},
                                          {16, 16, 32, DType::i8, DType::i32}};
  // Later chips accept this shape too, but only Hopper is faster with it.
  if (sm == 90) shapes.push_back({16, 16, 8, DType::f64, DType::f64});
  return shapes;
}

}  // namespace

ir::Capabilities capabilities_of(int sm) {
  require<Unsupported>(sm >= oldest_sm, "Treadle needs sm_{} (Turing) or later, got sm_{}", oldest_sm, sm);
  const int max_cluster_size = is_large_chip(sm) ? 16 : 8;
  return {.compute_units = is_large_chip(sm) ? 132 : 64,
          .max_workgroup_size = 1024,
          .max_shared_bytes = shared_kibibytes(sm) * 1024,
          .max_buffers = 256,
          .max_buffer_bytes = std::numeric_limits<int64_t>::max() / 2,
          .subgroup_width = warp_size,
          .float64 = true,
          .multiply_high = true,
          .float_atomics = true,
          .forward_progress = true,
          .max_cluster_size = sm >= 90 ? max_cluster_size : 1,
          .matrix_shapes = matrix_shapes(sm),
          .known_fragment_layout = true,
          .async_copy = sm >= 80,
          .tensor_copy = sm >= 90,
          .warpgroup_mma = sm == 90};
}

}  // namespace treadle::ptx
