#include "codegen/hip/fragments.h"

#include "base/format.h"

namespace treadle::codegen::hip {
namespace {

/// Lane l holds part of row l % 16 of A, of column l % 16 of B, and of column l % 16 of the sums. Its `part` is l / 16.
struct Layout {
  int factor_run;            ///< Neighbours along the depth. With 16, both halves of the wave hold the same ones.
  std::string_view sum_row;  ///< Of the lane's element `i`.
  std::string_view f16_product;
  std::string_view bf16_product;
  std::string_view last_arguments;
};

Layout layout_of(MatrixUnit unit) {
  switch (unit) {
    case MatrixUnit::mfma: return {4, "4 * part + i", "mfma_f32_16x16x16f16", "mfma_f32_16x16x16bf16_1k", ", 0, 0, 0"};
    case MatrixUnit::wmma: return {16, "2 * i + part", "wmma_f32_16x16x16_f16_w32", "wmma_f32_16x16x16_bf16_w32", ""};
    default: return {8, "8 * part + i", "wmma_f32_16x16x16_f16_w32_gfx12", "wmma_f32_16x16x16_bf16_w32_gfx12", ""};
  }
}

constexpr std::string_view accesses = R"(
typedef short Factor __attribute__((vector_size(2 * factor_run)));
typedef _Float16 HalfFactor __attribute__((vector_size(2 * factor_run)));
typedef float Sums __attribute__((vector_size(4 * sum_count)));

template <bool along_depth> __device__ inline Factor load_factor(const u16* start, int stride) {
  const int line = threadIdx.x % 16, depth = threadIdx.x % wave_width / 16 * factor_run % 16;
  if (along_depth) return bits_as<Factor>(*(const Vector<u16, factor_run>*)(start + line * stride + depth));
  Factor factor;
  for (int i = 0; i < factor_run; ++i) factor[i] = start[(depth + i) * stride + line];
  return factor;
}

__device__ inline Sums filled(f32 x) {
  Sums sums;
  for (int i = 0; i < sum_count; ++i) sums[i] = x;
  return sums;
}

template <bool column_major> __device__ inline int place_of_sum(int i, int stride) {
  const int row = sum_row(threadIdx.x % wave_width / 16, i), column = threadIdx.x % 16;
  return column_major ? column * stride + row : row * stride + column;
}

template <bool column_major> __device__ inline Sums load_sums(const f32* start, int stride) {
  Sums sums;
  for (int i = 0; i < sum_count; ++i) sums[i] = start[place_of_sum<column_major>(i, stride)];
  return sums;
}

__device__ inline void store_sums(f32* start, int stride, Sums sums) {
  for (int i = 0; i < sum_count; ++i) start[place_of_sum<false>(i, stride)] = sums[i];
}
)";

constexpr std::string_view frame = R"(
constexpr int wave_width = {0}, sum_count = 256 / wave_width, factor_run = {1};
__device__ inline int sum_row(int part, int i) {{ return {2}; }}
{3}
__device__ inline Sums multiply_f16(Factor a, Factor b, Sums c) {{
  return __builtin_amdgcn_{4}(bits_as<HalfFactor>(a), bits_as<HalfFactor>(b), c{6});
}}
__device__ inline Sums multiply_bf16(Factor a, Factor b, Sums c) {{ return __builtin_amdgcn_{5}(a, b, c{6}); }}
)";

}  // namespace

std::string fragment_definitions(MatrixUnit unit) {
  const Layout layout = layout_of(unit);
  return formatted(frame, wave_width_of(unit), layout.factor_run, layout.sum_row, accesses, layout.f16_product,
                   layout.bf16_product, layout.last_arguments);
}

}  // namespace treadle::codegen::hip
