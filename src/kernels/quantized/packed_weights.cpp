#include "kernels/quantized/packed_weights.h"

#include "kernels/gemm/simd.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

ir::QuantizedPanel format_for(const QuantizedProblem& problem, const Capabilities& capabilities) {
  // Narrow panels give a GPU enough workgroups when there is one row.
  const int width = capabilities.simd_loops ? gemm::fixed_panel_width(sym::constant_of(problem.sizes().n)) : 16;
  return {problem.block, static_cast<uint8_t>(problem.bits), static_cast<uint8_t>(width), problem.zeros.has_value(),
          problem.table.has_value()};
}

/// The word at [panel, row, column].
Value panel_word(const Builder& k, const QuantizedProblem& problem, const ir::QuantizedPanel& format,
                 const Coordinates& at) {
  const gemm::Sizes sizes = problem.sizes();
  const Index panels = ceil_div(sizes.n, format.width);
  const Index matrix = at[0] / panels;
  const Index n = at[0] % panels * format.width + at[2];
  const Condition in_blocks = at[1] >= format.table_rows() && gemm::in_tiled_range(n, sizes.n, format.width);
  const Index block = (at[1] - format.table_rows()) / format.block_rows();
  const Index row = (at[1] - format.table_rows()) % format.block_rows();

  // Each load gives zero outside its own rows.
  const auto bits_of = [&](const Input& input, const Coordinates& from, const Condition& guard) {
    return bitcast(cast(input.load(k, from, guard), DType::f32), DType::u32);
  };
  Value word = bits_of(problem.scales, {matrix, n, block}, in_blocks && equal(row, 0));
  if (problem.zeros) word = word | bits_of(*problem.zeros, {matrix, n, block}, in_blocks && equal(row, 1));
  if (problem.table) {
    const Index code = at[1] * format.width + at[2];
    word = word | bits_of(*problem.table, {code}, code < (1 << format.bits));
  }
  const Index first = block * format.block + (row - format.header_rows()) * format.codes_per_word();
  for (int i = 0; i < format.codes_per_word(); ++i) {
    const Condition exists =
        in_blocks && row >= format.header_rows() && gemm::in_tiled_range(first + i, sizes.k, format.block);
    word = word | cast(problem.codes.load(k, {matrix, n, first + i}, exists), DType::u32) << (i * format.bits);
  }
  return word;
}

}  // namespace

PackedWeights::PackedWeights(Recipe& recipe, const QuantizedProblem& problem)
    : format_(format_for(problem, recipe.capabilities())),
      padded_depth_(round_up(problem.sizes().k, problem.block)),
      panels_(ceil_div(problem.sizes().n, format_.width)) {
  const Index rows = format_.table_rows() + padded_depth_ / format_.block * format_.block_rows();
  words_ = materialize(recipe, DType::u32, {problem.codes.shape[0] * panels_, rows, format_.width},
                       [&](const Builder& k, const Coordinates& at) { return panel_word(k, problem, format_, at); });
}

Index PackedWeights::place(const Index& n, const Index& depth, const Index& row) const {
  const Index block_start = format_.table_rows() + depth / format_.block * format_.block_rows();
  return words_.index({n / format_.width, block_start + row, n % format_.width});
}

Value PackedWeights::word(const Builder& k, const Index& n, const Index& depth, const Index& row,
                          const Condition& guard) const {
  return memory().in(k).load(place(n, depth, row), guard);
}

Value PackedWeights::words(const Builder& k, const Index& n, int columns, const Index& depth, const Index& row,
                           const Condition& guard, kernel::MemoryOrder order) const {
  return memory().in(k).load_vector(place(n, depth, row), columns, guard, order);
}

Value PackedWeights::scale(const Builder& k, const Index& n, const Index& depth, const Condition& guard) const {
  return bitcast(word(k, n, depth, 0, guard), DType::f32);
}

Value PackedWeights::raised_code(const Value& codes, const Index& depth) const {
  // GPUs convert integers to floats slowly. At the top of the mantissa of 2^bits, a code adds just itself to it.
  const Index position = depth % format_.codes_per_word() * format_.bits;
  const int top = 23 - format_.bits;
  const Value moved = (position <= top).always()  ? codes << (top - position)
                      : (position > top).always() ? codes >> (position - top)
                                                  : codes >> position << top;
  return bitcast((moved & ((1 << format_.bits) - 1) << top) | (127 + format_.bits) << 23, DType::f32);
}

Value PackedWeights::unscaled(const Builder& k, const Index& n, const Index& depth, const Condition& guard) const {
  const int values = 1 << format_.bits;
  const Value held = word(k, n, depth, row_of_code(depth), guard);
  if (!format_.has_table) {
    if (!format_.has_zeros) return raised_code(held, depth) - (values + format_.middle());
    return raised_code(held, depth) - (bitcast(word(k, n, depth, 1, guard), DType::f32) + values);
  }
  const Index entry = k.index(held >> (depth % format_.codes_per_word() * format_.bits) & (values - 1), values);
  return bitcast(memory().in(k).load(start_of(n / format_.width) + entry, guard), DType::f32);
}

}  // namespace treadle::kernels
