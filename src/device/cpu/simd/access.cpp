// Loads and stores. `T` is an unsigned type as wide as the array's elements.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/access.cpp"
#include "device/cpu/simd/targets.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// How a register holds an element.
template <class T>
using Lane = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class To, class From>
HWY_INLINE void copy_contiguous(To* to, const From* from, int64_t count) {
  int64_t done = 0;
  if constexpr (std::is_same_v<To, From>) {
    const hn::ScalableTag<To> tag;
    for (constexpr int64_t lanes = hn::MaxLanes(tag); done + lanes <= count; done += lanes)
      hn::StoreU(hn::LoadU(tag, from + done), tag, to + done);
#if !HWY_MEM_OPS_MIGHT_FAULT
    if (done == count) return;
    const auto mask = hn::FirstN(tag, count - done);
    return hn::BlendedStore(hn::MaskedLoad(mask, tag, from + done), mask, tag, to + done);
#endif
  } else {
    for (; done + chunk_lanes <= count; done += chunk_lanes) {
#pragma omp simd
      for (int lane = 0; lane < chunk_lanes; ++lane) to[done + lane] = static_cast<To>(from[done + lane]);
    }
  }
  for (; done < count; ++done) to[done] = static_cast<To>(from[done]);
}

/// It may write up to the end of the chunk, if `to` starts one.
template <class T>
HWY_INLINE void fill_chunks(T* to, int64_t count, T value) {
  const hn::ScalableTag<T> tag;
  for (int64_t done = 0; done < count; done += hn::MaxLanes(tag)) hn::Store(hn::Set(tag, value), tag, to + done);
}

template <class T>
HWY_INLINE void load_strided(Lane<T>* to, const T* from, int64_t stride, int64_t count) {
  int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) {
    const hn::ScalableTag<T> tag;
    // The second vector reaches one element further than it needs, so it must not be the last.
    for (constexpr int64_t lanes = hn::MaxLanes(tag); stride == 2 && done + lanes < count; done += lanes) {
      const T* pair = from + 2 * done;
      hn::StoreU(hn::ConcatEven(tag, hn::LoadU(tag, pair + lanes), hn::LoadU(tag, pair)), tag, to + done);
    }
  }
#endif
  for (; done < count; ++done) to[done] = from[done * stride];
}

/// The part of one row that a run covers.
struct Run {
  int64_t begin;
  int64_t count;
  int64_t first;
  int64_t stride;

  int64_t last() const { return first + (count - 1) * stride; }
};

template <class Index>
class Runs {
 public:
  /// `extra` is the position of the first operand that only runs have.
  Runs(const Step* step, std::byte* frame, int extra)
      : bases_(step, frame, 1),
        guards_(step, frame, 2),
        strides_(step, frame, extra),
        begins_(step, frame, extra + 1),
        ends_(step, frame, extra + 2) {}

  Run operator[](int row) const {
    const int64_t begin = begins_[row];
    const int64_t stride = strides_[row];
    if (guards_[row] == 0 || ends_[row] <= begin) return {};
    // Column 0 may lie outside the index type, and come back into it by wrapping.
    const auto first = static_cast<Index>(static_cast<uint64_t>(bases_[row]) + static_cast<uint64_t>(begin) * stride);
    return {begin, ends_[row] - begin, first, stride};
  }

 private:
  Input<Index> bases_;
  Input<uint32_t> guards_;
  Input<Index> strides_;
  Input<Index> begins_;
  Input<Index> ends_;
};

template <class T, class Index>
const Step* load_runs(const Step* step, std::byte* frame) {
  const Grid grid = step->grid;
  const Array<const T> array(step, frame, 0);
  const Runs<Index> runs(step, frame, 3);
  auto* results = result_of<Lane<T>>(step, frame);
  for (int row = 0; row < grid.rows; ++row, results += grid.pitch()) {
    const Run run = runs[row];
    if (run.count < grid.columns) fill_chunks(results, grid.columns, Lane<T>{0});
    if (run.count == 0) continue;
    if (!array.contains(run.first)) return array.fault(run.first);
    if (!array.contains(run.last())) return array.fault(run.last());
    const T* from = array.data() + run.first;
    if (run.stride == 1) {
      copy_contiguous(results + run.begin, from, run.count);
    } else if (run.stride == 0 && run.count == grid.columns) {
      fill_chunks(results, run.count, Lane<T>{*from});
    } else {
      load_strided(results + run.begin, from, run.stride, run.count);
    }
  }
  return step + 1;
}

template <class T, class Index>
const Step* store_runs(const Step* step, std::byte* frame) {
  const Grid grid = step->grid;
  const Array<T> array(step, frame, 0);
  const Runs<Index> runs(step, frame, 4);
  const auto* values = Input<Lane<T>>(step, frame, 3).chunk(0);
  for (int row = 0; row < grid.rows; ++row, values += grid.pitch()) {
    const Run run = runs[row];
    if (run.count == 0) continue;
    if (!array.contains(run.first)) return array.fault(run.first);
    if (!array.contains(run.last())) return array.fault(run.last());
    T* to = array.data() + run.first;
    if (run.stride == 1) {
      copy_contiguous(to, values + run.begin, run.count);
    } else {
      for (int64_t i = 0; i < run.count; ++i) to[i * run.stride] = static_cast<T>(values[run.begin + i]);
    }
  }
  return step + 1;
}

/// Whether a whole chunk is unguarded, and its indices lie `stride` apart.
template <class Index>
HWY_INLINE bool is_even(const Index* indices, const uint32_t* guards, int stride) {
  using Unsigned = std::make_unsigned_t<Index>;
  const hn::CappedTag<Unsigned, chunk_lanes> tag;
  const hn::CappedTag<uint32_t, chunk_lanes> guard_tag;
  const auto* bits = reinterpret_cast<const Unsigned*>(indices);
  for (size_t lane = 0; lane < chunk_lanes; lane += hn::MaxLanes(tag)) {
    const auto expected = stride == 0 ? hn::Set(tag, bits[0]) : hn::Add(hn::Set(tag, bits[0]), hn::Iota(tag, lane));
    if (!hn::AllTrue(tag, hn::Eq(hn::Load(tag, bits + lane), expected))) return false;
  }
  for (size_t lane = 0; lane < chunk_lanes; lane += hn::MaxLanes(guard_tag)) {
    if (!hn::AllFalse(guard_tag, hn::Eq(hn::Load(guard_tag, guards + lane), hn::Zero(guard_tag)))) return false;
  }
  return true;
}

/// Indices that could not be shown to be evenly spaced often still are, a chunk at a time.
template <class T, class Index>
const Step* gather(const Step* step, std::byte* frame) {
  const Grid grid = step->grid;
  const Array<const T> array(step, frame, 0);
  const Input<Index> all_indices(step, frame, 1);
  const Input<uint32_t> all_guards(step, frame, 2);
  auto* results = result_of<Lane<T>>(step, frame);
  for (int row = 0, chunk = 0; row < grid.rows; ++row) {
    for (int left = grid.columns; left > 0; left -= chunk_lanes, ++chunk, results += chunk_lanes) {
      const Index* indices = all_indices.chunk(chunk);
      const uint32_t* guards = all_guards.chunk(chunk);
      const bool is_inside =
          left >= chunk_lanes && array.contains(indices[0]) && array.contains(indices[chunk_lanes - 1]);
      if (is_inside && is_even(indices, guards, 1)) {
        copy_contiguous(results, array.data() + indices[0], chunk_lanes);
      } else if (is_inside && is_even(indices, guards, 0)) {
        fill_chunks(results, chunk_lanes, Lane<T>{array.data()[indices[0]]});
      } else {
        for (int lane = 0; lane < std::min(left, chunk_lanes); ++lane) {
          if (guards[lane] != 0 && !array.contains(indices[lane])) return array.fault(indices[lane]);
          results[lane] = guards[lane] != 0 ? array.data()[indices[lane]] : 0;
        }
      }
    }
  }
  return step + 1;
}

template <class T, class Index>
const Step* scatter(const Step* step, std::byte* frame) {
  const Grid grid = step->grid;
  const Array<T> array(step, frame, 0);
  const Input<Index> all_indices(step, frame, 1);
  const Input<uint32_t> all_guards(step, frame, 2);
  const Input<Lane<T>> values(step, frame, 3);
  for (int row = 0, chunk = 0; row < grid.rows; ++row) {
    for (int left = grid.columns; left > 0; left -= chunk_lanes, ++chunk) {
      const Index* indices = all_indices.chunk(chunk);
      const uint32_t* guards = all_guards.chunk(chunk);
      const bool is_inside =
          left >= chunk_lanes && array.contains(indices[0]) && array.contains(indices[chunk_lanes - 1]);
      if (is_inside && is_even(indices, guards, 1)) {
        copy_contiguous(array.data() + indices[0], values.chunk(chunk), chunk_lanes);
        continue;
      }
      for (int lane = 0; lane < std::min(left, chunk_lanes); ++lane) {
        if (guards[lane] == 0) continue;
        if (!array.contains(indices[lane])) return array.fault(indices[lane]);
        array.data()[indices[lane]] = static_cast<T>(values.chunk(chunk)[lane]);
      }
    }
  }
  return step + 1;
}

template <class T, class Index>
const Step* load_uniform(const Step* step, std::byte* frame) {
  const Array<const T> array(step, frame, 0);
  const Index index = Input<Index>(step, frame, 1)[0];
  const bool holds = Input<uint32_t>(step, frame, 2)[0] != 0;
  if (holds && !array.contains(index)) return array.fault(index);
  fill_chunks<Lane<T>>(result_of<Lane<T>>(step, frame), chunk_lanes, holds ? array.data()[index] : 0);
  return step + 1;
}

template <class T, class Index>
Routine access_by(bool loads, Pattern pattern) {
  if (pattern == Pattern::run) return loads ? load_runs<T, Index> : store_runs<T, Index>;
  if (!loads) return scatter<T, Index>;
  return pattern == Pattern::uniform ? load_uniform<T, Index> : gather<T, Index>;
}

template <class Index>
Routine access_of(bool loads, Pattern pattern, int element_bytes) {
  switch (element_bytes) {
    case 1: return access_by<uint8_t, Index>(loads, pattern);
    case 2: return access_by<uint16_t, Index>(loads, pattern);
    case 4: return access_by<uint32_t, Index>(loads, pattern);
    default: return access_by<uint64_t, Index>(loads, pattern);
  }
}

}  // namespace

Routine find_access(bool loads, Pattern pattern, int element_bytes, DType index_type) {
  return (index_type == DType::i32 ? access_of<int32_t> : access_of<int64_t>)(loads, pattern, element_bytes);
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

Routine access_routine(InstructionSet set, ir::Op op, Pattern pattern, int element_bytes, DType index_type) {
  return TREADLE_COMPILED_FOR(set, find_access)(op == ir::Op::load, pattern, element_bytes, index_type);
}

}  // namespace treadle::device::cpu
#endif
