// Products with quantised weights. One row of A takes them straight from their codes; several share a slice of them,
// decoded into the cache.
#include "ir/quantized_panel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/quantized_dot.cpp"
#include "device/cpu/simd/targets.h"
// After the targets.
#include "device/cpu/simd/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::ScalableTag<float>;
using WordTag = hn::ScalableTag<uint32_t>;
using CodeTag = hn::ScalableTag<int32_t>;
using Floats = hn::Vec<FloatTag>;
using Words = hn::Vec<WordTag>;

constexpr int lanes = hn::MaxLanes(FloatTag());

template <int bits, bool has_table>
class PanelReader {
 public:
  PanelReader(const ir::QuantizedPanel& panel, const uint32_t* start)
      : panel_(panel),
        table_(reinterpret_cast<const float*>(start)),
        blocks_(start + panel.table_rows() * panel.width),
        block_words_(int64_t{panel.block_rows()} * panel.width) {}

  void multiply_row(const Row<float, float>& row, int64_t count) const {
    std::fill_n(row.sums, panel_.width, 0.0F);
    const uint32_t* block = blocks_;
    for (int64_t k = 0; k < count; k += panel_.block, block += block_words_) {
      int column = 0;
      for (; column + 4 * lanes <= panel_.width; column += 4 * lanes)
        add_block<4>(row.a + k, block + column, row.sums + column);
      for (; column < panel_.width; column += lanes) add_block<1>(row.a + k, block + column, row.sums + column);
    }
  }

  void multiply_rows(std::span<const Row<float, float>> rows, int64_t count) const {
    // A slice is as wide as the micro-kernel, and half fills the first-level cache.
    constexpr int widest = std::max(max_vectors * lanes, 16);
    constexpr int slice_depth = std::max(4096 / widest, 128);
    constexpr float nothing = 0;
    HWY_ALIGN float weights[slice_depth * widest];
    for (int64_t first = 0; first < count; first += slice_depth) {
      const int64_t depth = std::min<int64_t>(slice_depth, count - first);
      const uint32_t* next_slice = codes_at(first + depth);
      for (int column = 0; column < panel_.width; column += widest) {
        const int width = std::min(widest, panel_.width - column);
        const int64_t step_bytes = block_words_ * 4 * width / panel_.width / panel_.block;
        decode(first, depth, column, width, weights);
        multiply_floats(rows, width,
                        {.depth = depth,
                         .a_offset = first,
                         .a_step = 1,
                         .b = weights,
                         .b_step = width,
                         .first_column = column,
                         .seed = first == 0 ? &nothing : nullptr,
                         .ahead = reinterpret_cast<uintptr_t>(next_slice) +
                                  static_cast<uintptr_t>(column / widest * step_bytes * depth),
                         .ahead_step = step_bytes});
      }
    }
  }

 private:
  static constexpr int per_word = 32 / bits;

  static HWY_INLINE Floats floats_at(const uint32_t* words) {
    return hn::BitCast(FloatTag(), hn::LoadU(WordTag(), words));
  }

  HWY_INLINE Floats zeros_of(const uint32_t* block) const {
    return panel_.has_zeros ? floats_at(block + panel_.width) : hn::Set(FloatTag(), 1 << (bits - 1));
  }

  /// The weights, unscaled, of the lowest codes in `words`, which are then shifted out.
  HWY_INLINE Floats take_codes(Words& words, Floats zeros) const {
    const auto codes = hn::BitCast(CodeTag(), hn::And(words, hn::Set(WordTag(), (1U << bits) - 1)));
    words = hn::ShiftRight<bits>(words);
    if constexpr (!has_table) {
      return hn::Sub(hn::ConvertTo(FloatTag(), codes), zeros);
    } else if constexpr ((1 << bits) > 2 * lanes) {
      return hn::GatherIndex(FloatTag(), table_, codes);
    } else {
      // Permuting a vector or two is several times faster than a gather.
      const auto places = hn::IndicesFromVec(FloatTag(), hn::And(codes, hn::Set(CodeTag(), lanes - 1)));
      const Floats low = hn::TableLookupLanes(hn::LoadU(FloatTag(), table_), places);
      if constexpr ((1 << bits) <= lanes) return low;
      const auto is_low = hn::RebindMask(FloatTag(), hn::Lt(codes, hn::Set(CodeTag(), lanes)));
      return hn::IfThenElse(is_low, low, hn::TableLookupLanes(hn::LoadU(FloatTag(), table_ + lanes), places));
    }
  }

  template <int vectors>
  HWY_INLINE void add_block(const float* a, const uint32_t* block, float* totals) const {
    constexpr int words_ahead = 1024;
    Floats sums[vectors];
    Floats zeros[vectors];
    for (int i = 0; i < vectors; ++i) {
      sums[i] = hn::Zero(FloatTag());
      zeros[i] = zeros_of(block + i * lanes);
    }
    const uint32_t* codes = block + panel_.header_rows() * panel_.width;
    for (const float* end = a + panel_.block; a < end; a += per_word, codes += panel_.width) {
      Words words[vectors];
      for (int i = 0; i < vectors; ++i) words[i] = hn::LoadU(WordTag(), codes + i * lanes);
      for (int i = 0; i < vectors * lanes; i += 16) __builtin_prefetch(codes + words_ahead + i);
#pragma GCC unroll 1
      for (int k = 0; k < per_word; ++k) {
        const Floats factor = hn::Set(FloatTag(), a[k]);
        for (int i = 0; i < vectors; ++i) sums[i] = hn::MulAdd(factor, take_codes(words[i], zeros[i]), sums[i]);
      }
    }
    for (int i = 0; i < vectors; ++i) {
      float* total = totals + i * lanes;
      hn::Store(hn::MulAdd(sums[i], floats_at(block + i * lanes), hn::Load(FloatTag(), total)), FloatTag(), total);
    }
  }

  const uint32_t* block_at(int64_t k) const { return blocks_ + k / panel_.block * block_words_; }
  const uint32_t* codes_at(int64_t k) const {
    return block_at(k) + (panel_.header_rows() + k % panel_.block / per_word) * panel_.width;
  }

  /// Writes `depth` rows of `width` weights, from step `first` and `first_column` on.
  void decode(int64_t first, int64_t depth, int first_column, int width, float* HWY_RESTRICT weights) const {
    const int64_t words_in_row = panel_.width;
    const int64_t header_words = panel_.header_rows() * words_in_row;
    const uint32_t* block = block_at(first) + first_column;
    const uint32_t* codes = codes_at(first) + first_column;
    for (int64_t done = 0; done < depth; block += block_words_, codes = block + header_words) {
      const int64_t end = std::min(depth, done + panel_.block - (done == 0 ? first % panel_.block : 0));
      for (int column = 0; column < width; column += lanes) {
        const Floats scales = floats_at(block + column);
        const Floats zeros = zeros_of(block + column);
        const uint32_t* from = codes + column;
        for (float* to = weights + done * width + column; to < weights + end * width; from += words_in_row) {
          Words words = hn::LoadU(WordTag(), from);
          for (int k = 0; k < per_word; ++k, to += width)
            hn::Store(hn::Mul(take_codes(words, zeros), scales), FloatTag(), to);
        }
      }
      done = end;
    }
  }

  ir::QuantizedPanel panel_;
  const float* table_;
  const uint32_t* blocks_;
  int64_t block_words_;
};

template <int bits, bool has_table>
void multiply_panel(const ir::QuantizedPanel& panel, const uint32_t* start, std::span<const Row<float, float>> rows,
                    int64_t count) {
  const PanelReader<bits, has_table> reader(panel, start);
  rows.size() == 1 ? reader.multiply_row(rows[0], count) : reader.multiply_rows(rows, count);
}

auto multiplier_for(const ir::QuantizedPanel& panel) {
  if (panel.has_table) return panel.bits == 4 ? multiply_panel<4, true> : multiply_panel<8, true>;
  if (panel.bits == 2) return multiply_panel<2, false>;
  return panel.bits == 4 ? multiply_panel<4, false> : multiply_panel<8, false>;
}

template <class Index>
const Step* quantized_dot(const Step* step, std::byte* frame) {
  const auto panel = std::bit_cast<ir::QuantizedPanel>(step->immediate);
  DotTile<Index, float, uint32_t, float> tile(step, frame);
  if (!tile.start(panel.table_rows() + tile.count / panel.block * panel.block_rows())) return nullptr;
  if (!tile.rows().empty()) multiplier_for(panel)(panel, tile.b, tile.rows(), tile.count);
  return step + 1;
}

}  // namespace

Routine find_quantized_dot(DType index_type) {
  return index_type == DType::i32 ? quantized_dot<int32_t> : quantized_dot<int64_t>;
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

Routine quantized_dot_routine(InstructionSet set, DType index_type) {
  return TREADLE_COMPILED_FOR(set, find_quantized_dot)(index_type);
}

}  // namespace treadle::device::cpu
#endif
