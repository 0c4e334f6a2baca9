// A workgroup takes a panel, and holds it in registers before it waits for its row. Each invocation has four of the
// columns, in its own stretches of the depth.
#include "kernels/quantized/row_product.h"

#include <cmath>

#include "base/math.h"
#include "kernels/quantized/packed_weights.h"

namespace treadle::kernels {
namespace {

/// Makes floats of codes in the fewest operations, since those are what a row of 4-bit weights waits for. Such a float
/// times `lift(depth)` is `unit()` times the sum of the code and `offset()`.
class CodeFloats {
 public:
  /// Masked where it lies, a code is a subnormal float already. Only CUDA is known to keep those, and at full speed.
  CodeFloats(const PackedWeights& weights, const Capabilities& capabilities)
      : weights_(weights),
        bits_(weights.format().bits),
        are_subnormal_(capabilities.known_fragment_layout && capabilities.async_copy) {}

  Value of(const Value& word, int depth) const {
    if (!are_subnormal_) return weights_.raised_code(word, depth);
    return bitcast((depth * bits_ % 32 < 16 ? word : word >> 16) & ((1 << bits_) - 1) << position(depth), DType::f32);
  }
  double lift(int depth) const { return are_subnormal_ ? std::ldexp(1, lifting - position(depth)) : 1; }
  double unit() const { return are_subnormal_ ? std::ldexp(1, lifting - 149) : 1; }
  int offset() const { return are_subnormal_ ? 0 : 1 << bits_; }

 private:
  /// Elements from 2^-50 to 2^50 then lose nothing.
  static constexpr int lifting = 75;

  int position(int depth) const { return depth * bits_ % 16; }

  const PackedWeights& weights_;
  int bits_;
  bool are_subnormal_;
};

class PanelRowKernel {
 public:
  static constexpr int width = 16;  ///< Of a panel.
  static constexpr int own = 4;
  static constexpr int groups = width / own;
  static constexpr int stretch = 32;
  /// In shared memory. The padding spreads a subgroup's stretches over the banks.
  static constexpr int padded_stretch = stretch + 4;
  static constexpr int most_invocations = 512;

  static int steps_for(int64_t depth) { return static_cast<int>(ceil_div(depth, most_invocations / groups * stretch)); }
  static int invocations_for(int64_t depth, const Capabilities& capabilities) {
    const int64_t sharers = ceil_div(depth, int64_t{stretch} * steps_for(depth));
    return static_cast<int>(round_up(sharers * groups, capabilities.subgroup_width));
  }

  PanelRowKernel(const Builder& k, const RowProductProblem& problem, const std::vector<PackedWeights>& matrices,
                 const Capabilities& capabilities)
      : k_(k),
        problem_(problem),
        matrices_(matrices),
        floats_(matrices[0], capabilities),
        steps_(steps_for(sym::constant_of(problem.row.shape[1]))),
        sharers_(k.workgroup_size() / groups),
        row_(k.shared(DType::f32, steps_ * sharers_ * padded_stretch)) {}

  void fetch(kernel::MemoryOrder order) {
    const Index n = k_.workgroup_index() * width + k_.local_index() % groups * own;
    for (int step = 0; step < steps_; ++step) {
      const Index first = stretch_at(step) * stretch;
      for (const PackedWeights& matrix : matrices_) {
        const auto words = [&](const Index& row) {
          return matrix.words(k_, n, own, first, row, first < matrix.padded_depth(), order);
        };
        Held& held =
            held_.emplace_back(Held{words(0), matrix.format().has_zeros ? std::optional(words(1)) : std::nullopt});
        for (int i = 0; i < stretch; i += matrix.format().codes_per_word())
          held.codes.push_back(words(matrix.row_of_code(first + i)));
      }
    }
    for (int i = 0; problem_.gains && i < steps_ * staged_at_once; ++i)
      gains_.push_back(problem_.gains->load(k_, {staged_depth(i)}, staged_depth(i) < problem_.row.shape[1]));
  }

  void multiply() const {
    const Value squares = stage_row();
    k_.barrier();
    const PackedWeights& first = matrices_[0];
    const int lines = own * static_cast<int>(matrices_.size());
    std::vector<Value> sums(lines, k_.value(DType::f32, 0));
    for (int step = 0; step < steps_; ++step) {
      const auto held = std::span(held_).subspan(step * matrices_.size());
      // The zero points come off once for a stretch, by way of the sum of its part of the row.
      Value row_sum = k_.value(DType::f32, 0);
      std::vector<Value> raised(lines, row_sum);
      for (int i = 0; i < stretch; ++i) {
        const Value element = row_.load(stretch_at(step) * padded_stretch + i);
        row_sum = fma(element, 1 / floats_.lift(i), row_sum);
        for (int j = 0; j < lines; ++j) {
          const Value word = held[j / own].codes[i / first.format().codes_per_word()][j % own];
          raised[j] = fma(element, floats_.of(word, i), raised[j]);
        }
      }
      for (int j = 0; j < lines; ++j) {
        const auto& [scales, zeros, codes] = held[j / own];
        const Value zero =
            zeros ? bitcast((*zeros)[j % own], DType::f32) : k_.value(DType::f32, first.format().middle());
        const Value unscaled = fma(-(zero + floats_.offset()), row_sum, raised[j] * (1 / floats_.unit()));
        sums[j] = fma(unscaled, bitcast(scales[j % own], DType::f32), sums[j]);
      }
    }
    const RowSums results(k_, problem_, width, static_cast<int>(matrices_.size()));
    for (int j = 0; j < lines; ++j) {
      for (int mask = groups; mask < k_.subgroup_width(); mask *= 2) sums[j] = sums[j] + shuffle_xor(sums[j], mask);
      results.put(j / own * width + k_.local_index() % groups * own + j % own, sums[j], k_.lane_index() < groups);
    }
    results.finish(squares);
  }

 private:
  /// One stretch of one matrix, as vectors with a word for each of the invocation's columns.
  struct Held {
    Value scales;
    std::optional<Value> zeros;
    std::vector<Value> codes;
  };

  static constexpr int staged_at_once = stretch / groups;

  Index stretch_at(int step) const { return step * sharers_ + k_.local_index() / groups; }
  Index staged_depth(int i) const {
    return (i / staged_at_once * k_.workgroup_size() + k_.local_index()) * staged_at_once + i % staged_at_once;
  }

  /// Gives the sum of the squares of this invocation's part.
  Value stage_row() const {
    std::vector<Value> elements;
    for (int i = 0; i < steps_ * staged_at_once; ++i)
      elements.push_back(problem_.row.load(k_, {0, staged_depth(i)}, staged_depth(i) < problem_.row.shape[1]));
    Value squares = k_.value(DType::f32, 0);
    for (int i = 0; i < std::ssize(elements); ++i) {
      squares = fma(elements[i], elements[i], squares);
      row_.store(staged_depth(i) / stretch * padded_stretch + staged_depth(i) % stretch,
                 (problem_.gains ? elements[i] * gains_[i] : elements[i]) * floats_.lift(i));
    }
    return squares;
  }

  const Builder& k_;
  const RowProductProblem& problem_;
  const std::vector<PackedWeights>& matrices_;
  CodeFloats floats_;
  int steps_;
  int sharers_;
  Buffer row_;
  std::vector<Held> held_;  ///< By step and matrix.
  std::vector<Value> gains_;
};

}  // namespace

bool has_quantized_row_product(int bits, int64_t depth, int64_t n, int matrices, const Capabilities& capabilities) {
  using Kernel = PanelRowKernel;
  constexpr int most_registers = 96;
  if (!has_row_product(DType::f16, depth, n, capabilities)) return false;
  const int registers = Kernel::steps_for(depth) * matrices * Kernel::own * (Kernel::stretch * bits / 32 + 2);
  return registers <= most_registers && Kernel::invocations_for(depth, capabilities) <= capabilities.max_workgroup_size;
}

void row_product(Recipe& recipe, const RowProductProblem& problem, std::span<const QuantizedProblem> matrices) {
  std::vector<PackedWeights> packed;
  for (const QuantizedProblem& matrix : matrices) packed.emplace_back(recipe, matrix);
  const int invocations =
      PanelRowKernel::invocations_for(sym::constant_of(problem.row.shape[1]), recipe.capabilities());
  const ir::LaunchShape launch{.workgroups = ceil_div(problem.result.shape[1], PanelRowKernel::width),
                               .workgroup_size = invocations,
                               .resident_workgroups = PanelRowKernel::most_invocations / invocations};
  recipe.kernel("quantized_row_product", launch, [&](const Builder& k) {
    PanelRowKernel kernel(k, problem, packed, recipe.capabilities());
    kernel.fetch(early_order(recipe.capabilities()));
    experimental::await_inputs(k);
    kernel.multiply();
  });
}

}  // namespace treadle::kernels
