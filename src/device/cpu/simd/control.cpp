// The routines that have no use for SIMD instructions.
#include <algorithm>
#include <atomic>
#include <type_traits>

#include "device/cpu/simd/frame.h"
#include "device/cpu/simd/routines.h"
#include "treadle/kernel/builder.h"

namespace treadle::device::cpu {
namespace {

using kernel::Atomic;

template <class Index>
const Step* jump_unless_less(const Step* step, std::byte* frame) {
  return step + (Input<Index>(step, frame, 0)[0] < Input<Index>(step, frame, 1)[0] ? 1 : step->immediate);
}

template <class T>
T updated(Atomic operation, T old, T value, T expected) {
  if constexpr (std::is_integral_v<T>) {
    switch (operation) {
      case Atomic::add: return static_cast<T>(static_cast<uint32_t>(old) + static_cast<uint32_t>(value));
      case Atomic::min: return std::min(old, value);
      case Atomic::max: return std::max(old, value);
      case Atomic::bit_and: return old & value;
      case Atomic::bit_or: return old | value;
      case Atomic::exchange: return value;
      case Atomic::compare_exchange: return old == expected ? value : old;
    }
  }
  return old + value;
}

template <class T, class Index>
const Step* update_atomically(const Step* step, std::byte* frame) {
  const auto operation = static_cast<Atomic>(step->immediate);
  const Array<T> array(step, frame, 0);
  const Input<Index> indices(step, frame, 1);
  const Input<uint32_t> guards(step, frame, 2);
  const Input<T> values(step, frame, 3);
  const Input<T> expected(step, frame, operation == Atomic::compare_exchange ? 4 : 3);
  for (int row = 0; row < step->grid.rows; ++row) {
    for (int lane = row * step->grid.pitch(), end = lane + step->grid.columns; lane < end; ++lane) {
      if (guards[lane] == 0) continue;
      if (!array.contains(indices[lane])) return array.fault(indices[lane]);
      const std::atomic_ref<T> element(array.data()[indices[lane]]);
      T old = element.load(std::memory_order_relaxed);
      while (!element.compare_exchange_weak(old, updated(operation, old, values[lane], expected[lane]))) {
      }
      result_of<T>(step, frame)[lane] = old;
    }
  }
  return step + 1;
}

template <class Index>
Routine atomic_routine(DType dtype) {
  if (dtype == DType::f32) return update_atomically<float, Index>;
  return dtype == DType::i32 ? update_atomically<int32_t, Index> : update_atomically<uint32_t, Index>;
}

}  // namespace

Routine atomic_routine(DType dtype, DType index_type) {
  return index_type == DType::i32 ? atomic_routine<int32_t>(dtype) : atomic_routine<int64_t>(dtype);
}

const Step* jump(const Step* step, std::byte* /*frame*/) { return step + step->immediate; }

const Step* jump_if(const Step* step, std::byte* frame) {
  return step + (Input<uint32_t>(step, frame, 0)[0] != 0 ? step->immediate : 1);
}

const Step* jump_unless(const Step* step, std::byte* frame) {
  return step + (Input<uint32_t>(step, frame, 0)[0] != 0 ? 1 : step->immediate);
}

Routine jump_unless_less(DType index_type) {
  return index_type == DType::i32 ? jump_unless_less<int32_t> : jump_unless_less<int64_t>;
}

const Step* fence(const Step* step, std::byte* /*frame*/) {
  std::atomic_thread_fence(std::memory_order_acq_rel);
  return step + 1;
}

const Step* stop(const Step* /*step*/, std::byte* /*frame*/) { return nullptr; }

}  // namespace treadle::device::cpu
