// Sums of products in which each lane has operands of its own, as in a depthwise convolution.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/lanewise_dot.cpp"
#include "device/cpu/simd/targets.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// One of the two arrays, and where each row reads it.
template <class Index>
struct Factor {
  Factor(const Step* step, std::byte* frame, int position)
      : array(step, frame, position),
        indices(step, frame, position + 1),
        stride(Input<Index>(step, frame, position + 2)[0]) {}

  /// Null if part of what the row reads is outside the array.
  const float* start(int row, int64_t count, int columns) const {
    const int64_t first = indices[row];
    const int64_t last = first + (count - 1) * stride;
    const int64_t lowest = std::min(first, last);
    const int64_t highest = std::max(first, last) + columns - 1;
    if (lowest >= 0 && highest < array.length()) [[likely]]
      return array.data() + first;
    array.fault(lowest < 0 ? lowest : highest);
    return nullptr;
  }

  Array<const float> array;
  Input<Index> indices;
  int64_t stride;
};

template <class Index>
const Step* lanewise_dot(const Step* step, std::byte* frame) {
  const hn::CappedTag<float, chunk_lanes> tag;
  const Grid grid = step->grid;
  const Input<float> initial(step, frame, 0);
  const Input<Index> counts(step, frame, 1);
  const Factor<Index> a(step, frame, 2);
  const Input<uint32_t> guards(step, frame, 5);
  const Factor<Index> b(step, frame, 6);
  float* sums = result_of<float>(step, frame);
  size_t position = 0;
  for (int row = 0; row < grid.rows; ++row) {
    const int64_t count = guards[row] != 0 ? counts[row] : 0;
    const float* left = count > 0 ? a.start(row, count, grid.columns) : nullptr;
    const float* right = count > 0 ? b.start(row, count, grid.columns) : nullptr;
    if (count > 0 && (left == nullptr || right == nullptr)) return nullptr;
    const auto sum_row = [&](auto terms) HWY_ATTR {
      for (int column = 0; column < grid.columns; column += hn::MaxLanes(tag), position += hn::MaxLanes(tag)) {
        auto sum = hn::Load(tag, initial.address(position));
        for (int64_t k = 0; k < terms; ++k)
          sum = hn::MulAdd(hn::LoadU(tag, left + k * a.stride + column), hn::LoadU(tag, right + k * b.stride + column),
                           sum);
        hn::Store(sum, tag, sums + position);
      }
    };
    // Most windows are three wide, and a loop that short is best unrolled.
    if (count == 3) {
      sum_row(std::integral_constant<int64_t, 3>());
    } else {
      sum_row(count);
    }
  }
  return step + 1;
}

}  // namespace

Routine find_lanewise_dot(DType index_type) {
  return index_type == DType::i32 ? lanewise_dot<int32_t> : lanewise_dot<int64_t>;
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

Routine lanewise_dot_routine(InstructionSet set, DType index_type) {
  return TREADLE_COMPILED_FOR(set, find_lanewise_dot)(index_type);
}

}  // namespace treadle::device::cpu
#endif
