// The routines that fill registers, or move values between their lanes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/lanes.cpp"
#include "device/cpu/simd/targets.h"
// After the targets.
#include "device/cpu/simd/elementwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

using ir::Op;

template <class T, Fill fill>
const Step* fill_register(const Step* step, std::byte* frame) {
  const Grid grid = step->grid;
  const Input<T> rows(step, frame, 0);
  T* results = result_of<T>(step, frame);
  for (int row = 0; row < grid.rows; ++row) {
    const T value = fill == Fill::rows ? rows[row] : static_cast<T>(step->immediate);
    for (int first = 0; first < grid.columns; first += chunk_lanes, results += chunk_lanes) {
#pragma omp simd
      for (int lane = 0; lane < chunk_lanes; ++lane) results[lane] = fill == Fill::columns ? first + lane : value;
    }
  }
  return step + 1;
}

template <class T>
Routine fill_with(Fill fill) {
  if (fill == Fill::immediate) return fill_register<T, Fill::immediate>;
  return fill == Fill::columns ? fill_register<T, Fill::columns> : fill_register<T, Fill::rows>;
}

template <Op op, class T>
T combine(T a, T b) {
  if constexpr (op == Op::add) return a + b;
  if constexpr (op == Op::multiply) return a * b;
  return op == Op::min ? least(a, b) : greatest(a, b);
}

template <Op op, int count, class T>
HWY_INLINE void combine_into(T* partial, const T* values) {
#pragma omp simd
  for (int lane = 0; lane < count; ++lane) partial[lane] = combine<op>(partial[lane], values[lane]);
}

/// The order of combining depends on the count alone, and not on the processor.
template <Op op, class T>
HWY_INLINE T reduce_row(const T* values, int count) {
  T total = values[0];
  int done = 1;
  if (count >= chunk_lanes) {
    alignas(64) std::array<T, chunk_lanes> partial;
    std::copy_n(values, chunk_lanes, partial.data());
    for (done = chunk_lanes; done + chunk_lanes <= count; done += chunk_lanes)
      combine_into<op, chunk_lanes>(partial.data(), values + done);
    combine_into<op, 8>(partial.data(), partial.data() + 8);
    combine_into<op, 4>(partial.data(), partial.data() + 4);
    total = combine<op>(combine<op>(partial[0], partial[2]), combine<op>(partial[1], partial[3]));
  }
  for (; done < count; ++done) total = combine<op>(total, values[done]);
  return total;
}

template <Op op, class T>
const Step* reduce_rows(const Step* step, std::byte* frame) {
  const Grid grid = step->grid;
  const T* values = Input<T>(step, frame, 0).chunk(0);
  T* results = result_of<T>(step, frame);
  for (int row = 0; row < grid.rows; ++row) results[row] = reduce_row<op>(values + row * grid.pitch(), grid.columns);
  if (grid.rows == 1) std::fill_n(results, chunk_lanes, T{results[0]});
  return step + 1;
}

/// Sums and products are done in `Wrapping`.
template <class T, class Wrapping = T>
Routine reduce_by(Op op) {
  switch (op) {
    case Op::add: return reduce_rows<Op::add, Wrapping>;
    case Op::multiply: return reduce_rows<Op::multiply, Wrapping>;
    case Op::min: return reduce_rows<Op::min, T>;
    case Op::max: return reduce_rows<Op::max, T>;
    default: internal_error("lanes cannot be combined by this operation");
  }
}

}  // namespace

Routine find_copy(int element_bytes) {
  return element_bytes == 8 ? elementwise([](uint64_t a) { return a; }) : elementwise([](uint32_t a) { return a; });
}

Routine find_fill(Fill fill, int element_bytes) {
  return element_bytes == 8 ? fill_with<uint64_t>(fill) : fill_with<uint32_t>(fill);
}

Routine find_reduce(Op op, DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::u32: return reduce_by<uint32_t>(op);
    case DType::i32: return reduce_by<int32_t, uint32_t>(op);
    case DType::i64: return reduce_by<int64_t, uint64_t>(op);
    case DType::u64: return reduce_by<uint64_t>(op);
    case DType::f32: return reduce_by<float>(op);
    case DType::f64: return reduce_by<double>(op);
    default: internal_error("lanes are combined in a compute type");
  }
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

Routine copy_routine(InstructionSet set, int element_bytes) {
  return TREADLE_COMPILED_FOR(set, find_copy)(element_bytes);
}

Routine fill_routine(InstructionSet set, Fill fill, int element_bytes) {
  return TREADLE_COMPILED_FOR(set, find_fill)(fill, element_bytes);
}

Routine reduce_routine(InstructionSet set, ir::Op combine, DType dtype) {
  return TREADLE_COMPILED_FOR(set, find_reduce)(combine, dtype);
}

}  // namespace treadle::device::cpu
#endif
