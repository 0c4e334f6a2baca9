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

struct Block {
  std::array<const float*, max_rows> a;
  std::array<float*, max_rows> sums;
  const float* b;
  int64_t a_step;
  int64_t b_step;
  int64_t count;
  int64_t column;
};

template <int rows, int vectors>
void multiply_block(const Block& block) {
  const Tag tag;
  std::array<std::array<hn::Vec<Tag>, vectors>, rows> sums;
  std::array<const float*, rows> a;
  for (int row = 0; row < rows; ++row) {
    a[row] = block.a[row];
    for (int i = 0; i < vectors; ++i) sums[row][i] = hn::Load(tag, block.sums[row] + block.column + i * lanes);
  }
  const float* b = block.b + block.column;
  for (int64_t k = 0, at = 0; k < block.count; ++k, at += block.a_step, b += block.b_step) {
    std::array<hn::Vec<Tag>, vectors> right;
    for (int i = 0; i < vectors; ++i) right[i] = hn::LoadU(tag, b + i * lanes);
    for (int row = 0; row < rows; ++row) {
      const auto left = hn::Set(tag, a[row][at]);
      for (int i = 0; i < vectors; ++i) sums[row][i] = hn::MulAdd(left, right[i], sums[row][i]);
    }
  }
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < vectors; ++i) hn::Store(sums[row][i], tag, block.sums[row] + block.column + i * lanes);
  }
}

template <size_t... cases>
constexpr auto make_kernels(std::index_sequence<cases...> /*unused*/) {
  return std::array{multiply_block<cases / max_vectors + 1, cases % max_vectors + 1>...};
}

void multiply_rows(Block& block, int rows, int columns) {
  static constexpr auto kernels = make_kernels(std::make_index_sequence<max_rows * max_vectors>());
  for (block.column = 0; block.column < columns; block.column += max_vectors * lanes) {
    const int64_t vectors = std::min<int64_t>((columns - block.column) / lanes, max_vectors);
    kernels[(rows - 1) * max_vectors + vectors - 1](block);
  }
}

template <class Index>
const Step* dot(const Step* step, std::byte* frame) {
  const Grid grid = step->grid;
  const Input<float> initial(step, frame, 0);
  float* sums = result_of<float>(step, frame);
  if (initial.chunk(0) != sums) {
    for (int chunk = 0; chunk < step->chunks; ++chunk)
      std::memcpy(sums + chunk * chunk_lanes, initial.chunk(chunk), sizeof(float) * chunk_lanes);
  }
  const Array<const float> a(step, frame, 2);
  const Input<Index> a_indices(step, frame, 3);
  const Input<uint32_t> guards(step, frame, 5);
  const Array<const float> b(step, frame, 6);
  const int64_t b_index = Input<Index>(step, frame, 7)[0];
  Block block{.a_step = Input<Index>(step, frame, 4)[0],
              .b_step = Input<Index>(step, frame, 8)[0],
              .count = Input<Index>(step, frame, 1)[0]};
  if (block.count <= 0) return step + 1;
  const int64_t b_last = b_index + (block.count - 1) * block.b_step + grid.columns - 1;
  if (!b.contains(b_index) || !b.contains(b_last)) return b.fault(b_last);
  block.b = b.data() + b_index;
  int rows = 0;
  for (int row = 0; row < grid.rows; ++row) {
    if (guards[row] == 0) continue;
    const int64_t last = a_indices[row] + (block.count - 1) * block.a_step;
    if (!a.contains(a_indices[row]) || !a.contains(last)) return a.fault(last);
    block.a[rows] = a.data() + a_indices[row];
    block.sums[rows] = sums + row * grid.columns;
    if (++rows == max_rows) multiply_rows(block, std::exchange(rows, 0), grid.columns);
  }
  if (rows > 0) multiply_rows(block, rows, grid.columns);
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
