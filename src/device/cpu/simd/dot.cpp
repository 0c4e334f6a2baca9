// The matrix product's micro-kernel: a few rows of sums stay in the processor's registers while B streams past.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/dot.cpp"
#include "device/cpu/simd/targets.h"
// After the targets.
#include "device/cpu/simd/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int lanes = hn::MaxLanes(hn::ScalableTag<float>());
/// A browser keeps registers for itself, and needs one more where it cannot fuse a product with its sum.
constexpr int max_rows = HWY_ARCH_WASM ? 4 : 6;
/// In a browser, starting a slice costs more than its staying in the first-level cache saves.
constexpr int64_t slice_depth = HWY_ARCH_WASM ? 2048 : 256;

struct Floats {
  using Left = float;
  using Right = float;
  using Sum = float;
  using Tag = hn::ScalableTag<float>;
  using Vector = hn::Vec<Tag>;
  static constexpr int reach = 1;

  static HWY_INLINE Vector left(const float* a) { return hn::Set(Tag(), *a); }
  static HWY_INLINE Vector right(const float* b) { return hn::LoadU(Tag(), b); }
  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) { return hn::MulAdd(a, b, sum); }
};

/// A lane holds two integers of each operand, and adds both their products.
struct Pairs {
  using Left = int16_t;
  using Right = uint16_t;
  using Sum = int32_t;
  using Tag = hn::ScalableTag<int32_t>;
  using Vector = hn::Vec<Tag>;
  static constexpr int reach = 2;

  static HWY_INLINE Vector left(const int16_t* a) {
    int32_t pair = 0;
    std::memcpy(&pair, a, sizeof(pair));
    return hn::Set(Tag(), pair);
  }
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  using Halves = hn::Repartition<int16_t, Tag>;
  static HWY_INLINE Vector right(const uint16_t* b) {
    const auto bytes = hn::LoadU(hn::Rebind<int8_t, Halves>(), reinterpret_cast<const int8_t*>(b));
    return hn::BitCast(Tag(), hn::PromoteTo(Halves(), bytes));
  }
  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) {
    // On x86 this keeps the lanes in order, and needs no second sum.
    Vector unused = hn::Zero(Tag());
    return hn::ReorderWidenMulAccumulate(Tag(), hn::BitCast(Halves(), a), hn::BitCast(Halves(), b), sum, unused);
  }
#else
  static HWY_INLINE Vector right(const uint16_t* b) {
    return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<int16_t, Tag>(), reinterpret_cast<const int16_t*>(b)));
  }
  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) {
    const Vector first = hn::Mul(hn::ShiftRight<16>(hn::ShiftLeft<16>(a)), hn::ShiftRight<24>(hn::ShiftLeft<24>(b)));
    return hn::Add(sum, hn::Add(first, hn::Mul(hn::ShiftRight<16>(a), hn::ShiftRight<8>(b))));
  }
#endif
};

template <class Kind>
using RowOf = Row<typename Kind::Left, typename Kind::Sum>;
template <class Kind>
using SliceOf = Slice<typename Kind::Right, typename Kind::Sum>;

template <class Kind, int rows, int vectors>
void multiply_group(const RowOf<Kind>* group, int64_t column, const SliceOf<Kind>& slice) {
  const typename Kind::Tag tag;
  typename Kind::Vector sums[rows][vectors];
  const typename Kind::Left* a[rows];
#pragma GCC unroll 8
  for (int row = 0; row < rows; ++row) {
    a[row] = group[row].a + slice.a_offset;
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i)
      sums[row][i] =
          slice.seed != nullptr ? hn::Set(tag, *slice.seed) : hn::Load(tag, group[row].sums + column + i * lanes);
  }
  const auto* b = slice.b + (column - slice.first_column);
  uintptr_t ahead = slice.ahead;
  int64_t at = 0;
  int64_t left = slice.depth;
  do {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
    typename Kind::Vector right[vectors];
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i) right[i] = Kind::right(b + i * lanes);
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      const auto factor = Kind::left(a[row] + at);
#pragma GCC unroll 4
      for (int i = 0; i < vectors; ++i) sums[row][i] = Kind::add_product(factor, right[i], sums[row][i]);
    }
    at += slice.a_step;
    b += slice.b_step;
    ahead += slice.ahead_step;
  } while (--left != 0);
#pragma GCC unroll 8
  for (int row = 0; row < rows; ++row) {
    auto* to = group[row].sums + column;
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i) hn::Store(sums[row][i], tag, to + i * lanes);
  }
}

template <class Kind, size_t... cases>
constexpr auto make_kernels(std::index_sequence<cases...> /*unused*/) {
  return std::array{multiply_group<Kind, cases / max_vectors + 1, cases % max_vectors + 1>...};
}

template <class Kind>
void multiply_slice(std::span<const RowOf<Kind>> rows, int columns, SliceOf<Kind> slice) {
  static constexpr auto kernels = make_kernels<Kind>(std::make_index_sequence<max_rows * max_vectors>());
  constexpr int group_columns = max_vectors * lanes;
  // Groups of nearly one size, since a small one could not keep the multipliers busy.
  const auto count = static_cast<int>(rows.size());
  const int groups = (count + max_rows - 1) / max_rows;
  const int size = count / groups;
  const int passes = groups * ((columns + group_columns - 1) / group_columns);
  slice.ahead_step = std::min<int64_t>((slice.ahead_step + passes - 1) / passes, 64);
  for (int column = 0; column < columns; column += group_columns) {
    const int vectors = std::min((columns - column) / lanes, max_vectors);
    for (int group = 0, first = 0; group < groups; ++group) {
      const int height = size + (group < count - size * groups ? 1 : 0);
      kernels[(height - 1) * max_vectors + vectors - 1](&rows[first], slice.first_column + column, slice);
      first += height;
      slice.ahead += slice.ahead_step * slice.depth;
    }
  }
}

template <class Kind, class Index>
const Step* dot(const Step* step, std::byte* frame) {
  DotTile<Index, typename Kind::Left, typename Kind::Right, typename Kind::Sum, Kind::reach> tile(step, frame);
  if (!tile.start(tile.count)) return nullptr;
  const int columns = step->grid.columns;
  for (int64_t k = 0; k < tile.count && !tile.rows().empty(); k += slice_depth) {
    const int64_t depth = std::min(slice_depth, tile.count - k);
    multiply_slice<Kind>(tile.rows(), columns,
                         {.depth = depth,
                          .a_offset = k * tile.a_step,
                          .a_step = tile.a_step,
                          .b = tile.b + k * tile.b_step,
                          .b_step = tile.b_step,
                          .seed = k == 0 ? tile.seed() : nullptr,
                          .ahead = reinterpret_cast<uintptr_t>(tile.b + (k + depth) * tile.b_step),
                          .ahead_step = tile.b_step == columns ? columns * int64_t{sizeof(*tile.b)} : 0});
  }
  return step + 1;
}

}  // namespace

void multiply_floats(std::span<const Row<float, float>> rows, int columns, const Slice<float, float>& slice) {
  multiply_slice<Floats>(rows, columns, slice);
}

Routine find_dot(DType index_type) { return index_type == DType::i32 ? dot<Floats, int32_t> : dot<Floats, int64_t>; }

Routine find_pairwise_dot(DType index_type) {
  return index_type == DType::i32 ? dot<Pairs, int32_t> : dot<Pairs, int64_t>;
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

Routine dot_routine(InstructionSet set, DType index_type) { return TREADLE_COMPILED_FOR(set, find_dot)(index_type); }

Routine pairwise_dot_routine(InstructionSet set, DType index_type) {
  return TREADLE_COMPILED_FOR(set, find_pairwise_dot)(index_type);
}

}  // namespace treadle::device::cpu
#endif
