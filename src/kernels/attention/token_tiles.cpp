#include "kernels/attention/token_tiles.h"

#include "base/math.h"

namespace treadle::kernels {

using kernel::FragmentRole;

Tokens query_tokens(const QueryRows& rows, const Index& first) {
  return {rows.count() - first,
          [&rows, first](const Index& row, const Index& feature) { return rows.at(first + row, feature); }};
}

Tokens key_tokens(const Builder& k, const QueryRows& rows, const Index& first, const Index& count) {
  return {count, [&k, &rows, first](const Index& key, const Index& feature) {
            return rows.problem().key_at(k, rows.key_batch(), first + key, feature);
          }};
}

gemm::SharedTiles::Layout TokenTiles::layout_of(const Input& input, int block, int stages) {
  const auto features = static_cast<int>(round_up(sym::constant_of(input.shape.back()), side));
  return {input.dtype, features, block, stages, false, gemm::run_length(input.dtype)};
}

TokenTiles::TokenTiles(const Builder& k, const Input& input, const Strided& strided, const Tokens& tokens, int block,
                       int stages)
    : k_(k),
      source_(gemm::Source::in_memory(
          strided.memory, false,
          [strided, place = tokens.place](const Index&, const Index& feature, const Index& token) {
            return gemm::Source::Address{strided.index(place(token, feature)), true};
          })),
      tiles_(k, layout_of(input, block, stages), source_, {0, 0, input.shape.back(), tokens.count}) {}

Value TokenTiles::fragment(FragmentRole role, const Index& stage, const Index& token, int feature,
                           bool column_major) const {
  return load_fragment(shape(), role, tiles_.memory(), tiles_.index(stage, feature, token), tiles_.layout().stride(),
                       column_major);
}

OnlineSoftmax::Elements TokenTiles::times(const TokenTiles& others, const Index& stage) const {
  std::vector<Value> products(others.tiles_.layout().depth / side, fill_accumulator(k_, shape(), 0));
  for (int feature = 0; feature < tiles_.layout().outer; feature += side) {
    const Value own = fragment(FragmentRole::a, 0, k_.subgroup_index() * side, feature, false);
    for (int j = 0; j < std::ssize(products); ++j)
      products[j] = mma(own, others.fragment(FragmentRole::b, stage, j * side, feature, true), products[j]);
  }
  OnlineSoftmax::Elements elements;
  for (const Value& product : products) OnlineSoftmax::append(elements, product);
  return elements;
}

WeightedSums::WeightedSums(const TokenTiles& others)
    : others_(others), sums_(others.tiles_.layout().outer / TokenTiles::side) {
  for (Variable& sum : sums_) sum = others.k_.variable(fill_accumulator(others.k_, others.shape(), 0));
}

OnlineSoftmax::Elements WeightedSums::get() const {
  OnlineSoftmax::Elements elements;
  for (const Variable& sum : sums_) OnlineSoftmax::append(elements, sum.get());
  return elements;
}

void WeightedSums::set(const OnlineSoftmax::Elements& earlier, const OnlineSoftmax::Elements& weights,
                       const Index& stage) const {
  constexpr int side = TokenTiles::side;
  const gemm::SharedTiles::Layout& layout = others_.tiles_.layout();
  for (int i = 0; i < std::ssize(sums_); ++i) {
    Value sum = OnlineSoftmax::fragment(earlier, i, FragmentRole::accumulator, layout.dtype);
    for (int j = 0; j < layout.depth / side; ++j) {
      sum = mma(OnlineSoftmax::fragment(weights, j, FragmentRole::a, layout.dtype),
                others_.fragment(FragmentRole::b, stage, j * side, i * side, false), sum);
    }
    sums_[i].set(sum);
  }
}

}  // namespace treadle::kernels
