// What the routines for tiles of matrix products share. It is read once for each target.
#if defined(TREADLE_SIMD_DOT) == defined(HWY_TARGET_TOGGLE)
#ifdef TREADLE_SIMD_DOT
#undef TREADLE_SIMD_DOT
#else
#define TREADLE_SIMD_DOT
#endif

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {

/// The vectors of sums that a row keeps in registers. With a row of B and an element of A they must fit in the
/// registers, of which AVX2 has 16 and the others 32.
constexpr int max_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <class Left, class Sum>
struct Row {
  const Left* a;
  Sum* sums;
};

/// The rows of B that every group of rows of A goes through before any moves on.
template <class Right, class Sum>
struct Slice {
  int64_t depth;
  int64_t a_offset;
  int64_t a_step;
  const Right* b;
  int64_t b_step;
  int64_t first_column;  ///< Of the sums; `b` starts there.
  /// If not null, the sums start from this value instead of their own.
  const Sum* seed;
  /// Weights come from main memory, so the next slice is fetched bit by bit during this one.
  uintptr_t ahead;
  int64_t ahead_step;  ///< In bytes, for each row of B.
};

/// The operands of an `Op::dot` step. Each step along the depth reads `reach` neighbouring elements of A.
template <class Index, class Left, class Right, class Sum, int reach = 1>
class DotTile {
 public:
  DotTile(const Step* step, std::byte* frame)
      : count(Input<Index>(step, frame, 1)[0]),
        a_step(Input<Index>(step, frame, 4)[0]),
        b_step(Input<Index>(step, frame, 8)[0]),
        step_(step),
        frame_(frame),
        initial_(step, frame, 0) {}

  /// Finds the rows that have products to add, and gives the sums their first values unless `seed` will. The panel of
  /// B has `panel_rows`. False after a fault.
  HWY_INLINE bool start(int64_t panel_rows) {
    const Grid grid = step_->grid;
    const Array<const Left> a(step_, frame_, 2);
    const Input<Index> a_indices(step_, frame_, 3);
    const Input<uint32_t> guards(step_, frame_, 5);
    for (int row = 0; row < grid.rows; ++row) {
      Sum* sums = result_of<Sum>(step_, frame_) + row * grid.columns;
      const bool is_active = guards[row] != 0 && count > 0;
      if (initial_.is_uniform() ? !is_active : initial_.chunk(0) != result_of<Sum>(step_, frame_)) {
        for (int chunk = 0; chunk < grid.row_chunks(); ++chunk)
          std::memcpy(sums + chunk * chunk_lanes, initial_.chunk(row * grid.row_chunks() + chunk),
                      sizeof(Sum) * chunk_lanes);
      }
      if (!is_active) continue;
      if (!covers(a, a_indices[row], (count - 1) * a_step, reach)) return false;
      rows_[active_++] = {a.data() + a_indices[row], sums};
    }
    if (active_ == 0) return true;
    const Array<const Right> array(step_, frame_, 6);
    const int64_t b_index = Input<Index>(step_, frame_, 7)[0];
    if (!covers(array, b_index, (panel_rows - 1) * b_step, grid.columns)) return false;
    b = array.data() + b_index;
    return true;
  }

  std::span<const Row<Left, Sum>> rows() const { return {rows_.data(), active_}; }
  /// For the first slice.
  const Sum* seed() const { return initial_.is_uniform() ? initial_.chunk(0) : nullptr; }

  int64_t count;
  int64_t a_step;
  int64_t b_step;
  const Right* b = nullptr;

 private:
  /// Whether the array holds `width` elements at `first`, and at `distance` from there. If not, that is a fault.
  template <class Element>
  static bool covers(const Array<Element>& array, int64_t first, int64_t distance, int width) {
    for (const int64_t end : {std::min(first, first + distance), std::max(first, first + distance) + width - 1}) {
      if (array.contains(end)) continue;
      array.fault(end);
      return false;
    }
    return true;
  }

  const Step* step_;
  std::byte* frame_;
  Input<Sum> initial_;
  std::array<Row<Left, Sum>, max_lanes / chunk_lanes> rows_;
  size_t active_ = 0;
};

/// Adds a slice's products to the sums of one row or more.
void multiply_floats(std::span<const Row<float, float>> rows, int columns, const Slice<float, float>& slice);

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
