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

/// Highway's portable targets load the lanes that a mask leaves out, though they claim not to fault.
constexpr bool masks_skip_memory = !HWY_MEM_OPS_MIGHT_FAULT && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

template <class To, class From>
HWY_INLINE void copy_contiguous(To* to, const From* from, int64_t count) {
  int64_t done = 0;
  if constexpr (std::is_same_v<To, From>) {
    const hn::ScalableTag<To> tag;
    for (constexpr int64_t lanes = hn::MaxLanes(tag); done + lanes <= count; done += lanes)
      hn::StoreU(hn::LoadU(tag, from + done), tag, to + done);
    if constexpr (masks_skip_memory) {
      if (done == count) return;
      const auto mask = hn::FirstN(tag, count - done);
      return hn::BlendedStore(hn::MaskedLoad(mask, tag, from + done), mask, tag, to + done);
    }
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

/// The part of a row that a run covers.
struct Span {
  int64_t begin;
  int64_t count;
  int64_t stride;
};

/// Loads a contiguous span, with zeros around it.
template <class T>
HWY_INLINE void load_padded(Lane<T>* to, const T* from, const Span& span, int columns) {
  if constexpr (sizeof(T) == 4 && masks_skip_memory) {
    const hn::ScalableTag<T> tag;
    auto positions = hn::Sub(hn::Iota(tag, 0), hn::Set(tag, static_cast<T>(span.begin)));
    for (int done = 0; done < columns; done += hn::MaxLanes(tag)) {
      const auto mask = hn::Lt(positions, hn::Set(tag, static_cast<T>(span.count)));
      hn::Store(hn::MaskedLoad(mask, tag, from + (done - span.begin)), tag, to + done);
      positions = hn::Add(positions, hn::Set(tag, hn::MaxLanes(tag)));
    }
  } else {
    fill_chunks(to, columns, Lane<T>{0});
    copy_contiguous(to + span.begin, from, span.count);
  }
}

/// Moves one row between a register and memory.
template <bool loads, class T>
HWY_INLINE void move_row(Lane<T>* lanes, T* memory, const Span& span, int columns) {
  if constexpr (!loads) {
    if (span.stride == 1) return copy_contiguous(memory, lanes + span.begin, span.count);
    for (int64_t i = 0; i < span.count; ++i) memory[i * span.stride] = static_cast<T>(lanes[span.begin + i]);
  } else {
    if (span.stride == 1)
      return span.count == columns ? copy_contiguous(lanes, memory, columns)
                                   : load_padded(lanes, memory, span, columns);
    if (span.stride == 0 && span.count == columns) return fill_chunks(lanes, columns, Lane<T>{*memory});
    if (span.count < columns) fill_chunks(lanes, columns, Lane<T>{0});
    load_strided(lanes + span.begin, memory, span.stride, span.count);
  }
}

/// `span_of` gives a row's span.
template <bool loads, class T, class Index, class SpanOf>
HWY_INLINE const Step* move_rows(const Step* step, std::byte* frame, const SpanOf& span_of) {
  const Grid grid = step->grid;
  const Array<T> array(step, frame, 0);
  const Input<Index> bases(step, frame, 1);
  const Input<uint32_t> guards(step, frame, 2);
  auto* lanes = reinterpret_cast<Lane<T>*>(frame + (loads ? step->result : step->operands[3].offset));
  for (int row = 0; row < grid.rows; ++row, lanes += grid.pitch()) {
    const Span span = span_of(row);
    if (guards[row] == 0 || span.count <= 0) [[unlikely]] {
      if (loads) fill_chunks(lanes, grid.columns, Lane<T>{0});
      continue;
    }
    // Column 0 may lie outside the index type, and come back into it by wrapping.
    const int64_t first =
        static_cast<Index>(static_cast<uint64_t>(bases[row]) + static_cast<uint64_t>(span.begin) * span.stride);
    const int64_t last = first + (span.count - 1) * span.stride;
    if (!array.contains(first) || !array.contains(last)) [[unlikely]]
      return array.fault(array.contains(first) ? last : first);
    move_row<loads>(lanes, array.data() + first, span, grid.columns);
  }
  return step + 1;
}

template <bool loads, class T, class Index>
const Step* move_runs(const Step* step, std::byte* frame) {
  const Input<Index> strides(step, frame, loads ? 3 : 4);
  const Input<Index> begins(step, frame, loads ? 4 : 5);
  const Input<Index> ends(step, frame, loads ? 5 : 6);
  const auto span_of = [&](int row) { return Span{begins[row], int64_t{ends[row]} - begins[row], strides[row]}; };
  // The usual case is worth a loop of its own, since a row may be only a few vectors long.
  if (sizeof(T) == 4 && strides.is_uniform() && begins.is_uniform() && ends.is_uniform() && strides[0] == 1) {
    const Span span = span_of(0);
    return move_rows<loads, T, Index>(step, frame, [span](int /*row*/) { return Span{span.begin, span.count, 1}; });
  }
  return move_rows<loads, T, Index>(step, frame, span_of);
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
  if (pattern == Pattern::run) return loads ? move_runs<true, T, Index> : move_runs<false, T, Index>;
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
