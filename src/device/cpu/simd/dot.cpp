// The matrix product's micro-kernel: a few rows of sums stay in the processor's registers while B streams past.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/dot.cpp"
#include "device/cpu/simd/targets.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;

constexpr int lanes = hn::MaxLanes(Tag());
constexpr int max_rows = 6;
/// The sums, a row of B and an element of A must fit in the registers, of which AVX2 has 16 and the others 32.
constexpr int max_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
/// The rows of B that every group of rows goes through before any moves on.
constexpr int64_t slice_depth = 256;

struct Row {
  const float* a;
  float* sums;
};

struct Slice {
  int64_t depth;
  int64_t a_offset;
  int64_t a_step;
  const float* b;
  int64_t b_step;
  /// If not null, the sums start from this value instead of their own.
  const float* seed;
  /// Weights come from main memory, so the next slice is fetched bit by bit during this one.
  uintptr_t ahead;
  int64_t ahead_step;
};

template <int rows, int vectors>
void multiply_group(const Row* group, int64_t column, const Slice& slice) {
  const Tag tag;
  hn::Vec<Tag> sums[rows][vectors];
  const float* a[rows];
#pragma GCC unroll 8
  for (int row = 0; row < rows; ++row) {
    a[row] = group[row].a + slice.a_offset;
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i)
      sums[row][i] =
          slice.seed != nullptr ? hn::Set(tag, *slice.seed) : hn::Load(tag, group[row].sums + column + i * lanes);
  }
  const float* b = slice.b + column;
  uintptr_t ahead = slice.ahead;
  int64_t at = 0;
  int64_t left = slice.depth;
  do {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
    hn::Vec<Tag> right[vectors];
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i) right[i] = hn::LoadU(tag, b + i * lanes);
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      const auto factor = hn::Set(tag, a[row][at]);
#pragma GCC unroll 4
      for (int i = 0; i < vectors; ++i) sums[row][i] = hn::MulAdd(factor, right[i], sums[row][i]);
    }
    at += slice.a_step;
    b += slice.b_step;
    ahead += slice.ahead_step;
  } while (--left != 0);
#pragma GCC unroll 8
  for (int row = 0; row < rows; ++row) {
    float* to = group[row].sums + column;
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i) hn::Store(sums[row][i], tag, to + i * lanes);
  }
}

template <size_t... cases>
constexpr auto make_kernels(std::index_sequence<cases...> /*unused*/) {
  return std::array{multiply_group<cases / max_vectors + 1, cases % max_vectors + 1>...};
}

void multiply_slice(std::span<const Row> rows, int columns, Slice& slice) {
  static constexpr auto kernels = make_kernels(std::make_index_sequence<max_rows * max_vectors>());
  constexpr int group_columns = max_vectors * lanes;
  // Groups of nearly one size, since a small one could not keep the multipliers busy.
  const auto count = static_cast<int>(rows.size());
  const int groups = (count + max_rows - 1) / max_rows;
  const int size = count / groups;
  const int passes = groups * ((columns + group_columns - 1) / group_columns);
  slice.ahead = reinterpret_cast<uintptr_t>(slice.b + slice.depth * slice.b_step);
  slice.ahead_step = slice.b_step == columns ? std::min((columns * 4 + passes - 1) / passes, 64) : 0;
  for (int column = 0; column < columns; column += group_columns) {
    const int vectors = std::min((columns - column) / lanes, max_vectors);
    for (int group = 0, first = 0; group < groups; ++group) {
      const int height = size + (group < count - size * groups ? 1 : 0);
      kernels[(height - 1) * max_vectors + vectors - 1](&rows[first], column, slice);
      first += height;
      slice.ahead += slice.ahead_step * slice.depth;
    }
  }
}

template <class Index>
const Step* dot(const Step* step, std::byte* frame) {
  const Grid grid = step->grid;
  const Input<float> initial(step, frame, 0);
  const int64_t count = Input<Index>(step, frame, 1)[0];
  const Array<const float> a(step, frame, 2);
  const Input<Index> a_indices(step, frame, 3);
  const int64_t a_step = Input<Index>(step, frame, 4)[0];
  const Input<uint32_t> guards(step, frame, 5);
  const Array<const float> b(step, frame, 6);
  const int64_t b_index = Input<Index>(step, frame, 7)[0];
  const int64_t b_step = Input<Index>(step, frame, 8)[0];

  std::array<Row, max_lanes / chunk_lanes> rows;
  size_t active = 0;
  for (int row = 0; row < grid.rows; ++row) {
    float* sums = result_of<float>(step, frame) + row * grid.columns;
    const bool is_active = guards[row] != 0 && count > 0;
    if (initial.is_uniform() ? !is_active : initial.chunk(0) != result_of<float>(step, frame)) {
      for (int chunk = 0; chunk < grid.row_chunks(); ++chunk)
        std::memcpy(sums + chunk * chunk_lanes, initial.chunk(row * grid.row_chunks() + chunk),
                    sizeof(float) * chunk_lanes);
    }
    if (!is_active) continue;
    for (const int64_t end : {int64_t{a_indices[row]}, a_indices[row] + (count - 1) * a_step}) {
      if (!a.contains(end)) return a.fault(end);
    }
    rows[active++] = {a.data() + a_indices[row], sums};
  }
  if (active == 0) return step + 1;
  const int64_t b_last = b_index + (count - 1) * b_step;
  for (const int64_t end : {std::min(b_index, b_last), std::max(b_index, b_last) + grid.columns - 1}) {
    if (!b.contains(end)) return b.fault(end);
  }
  for (int64_t k = 0; k < count; k += slice_depth) {
    Slice slice{.depth = std::min(slice_depth, count - k),
                .a_offset = k * a_step,
                .a_step = a_step,
                .b = b.data() + b_index + k * b_step,
                .b_step = b_step,
                .seed = k == 0 && initial.is_uniform() ? initial.chunk(0) : nullptr};
    multiply_slice({rows.data(), active}, grid.columns, slice);
  }
  return step + 1;
}

}  // namespace

Routine find_dot(DType index_type) { return index_type == DType::i32 ? dot<int32_t> : dot<int64_t>; }

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

Routine dot_routine(InstructionSet set, DType index_type) { return TREADLE_COMPILED_FOR(set, find_dot)(index_type); }

}  // namespace treadle::device::cpu
#endif
