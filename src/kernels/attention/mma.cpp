// Each subgroup keeps 16 queries and their sums in registers, while blocks of keys and values stream through shared
// memory.
#include "base/math.h"
#include "kernels/attention/online_softmax.h"
#include "kernels/gemm/pipeline.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

using gemm::SharedTiles;
using kernel::FragmentRole;
using Elements = OnlineSoftmax::Elements;

constexpr int side = 16;  ///< Of a fragment.

int padded_features(const Input& input) {
  return static_cast<int>(round_up(sym::constant_of(input.shape.back()), side));
}

/// To the pipeline, tokens are the depth that it steps along, and features are the outer index.
gemm::Source token_source(Recipe& recipe, const AttentionProblem& problem, const Input& input) {
  const int run = gemm::run_length(input.dtype);
  const bool usable = input.strided && input.strided->is_aligned_along(input.shape.size() - 1, run) &&
                      is_multiple(input.shape.back(), run);
  const Strided strided =
      usable ? *input.strided : arranged(recipe, input, sym::row_major_order(input.shape.size()), run);
  return gemm::Source::in_memory(strided.memory, false,
                                 [=, &problem](const Index& batch, const Index& feature, const Index& token) {
                                   return gemm::Source::Address{strided.index(problem.at(batch, token, feature)), true};
                                 });
}

SharedTiles::Layout layout_of(const Input& input, int tokens, int stages) {
  return {input.dtype, padded_features(input), tokens, stages, false, gemm::run_length(input.dtype)};
}

void trace(const Builder& k, const AttentionProblem& problem, const std::array<gemm::Source, 3>& sources,
           const Config& config) {
  const kernel::MatrixShape shape{side, side, side, problem.queries.dtype};
  const int queries = config.at("queries");
  const int keys = config.at("keys");
  const Index query_blocks = ceil_div(problem.query_count(), queries);
  const Index batch = k.workgroup_index() / query_blocks;
  // Causal blocks get longer towards the end, so those start first.
  const Index query_block = query_blocks - 1 - k.workgroup_index() % query_blocks;
  const auto tiles_of = [&](int which, const Input& input, int tokens, int stages) {
    return SharedTiles(k, layout_of(input, tokens, stages), sources[which],
                       {batch, 0, input.shape.back(), input.shape.end()[-2]});
  };
  const SharedTiles q = tiles_of(0, problem.queries, queries, 1);
  const SharedTiles key_tiles = tiles_of(1, problem.keys, keys, config.at("stages"));
  const SharedTiles value_tiles = tiles_of(2, problem.values, keys, config.at("stages"));
  const auto fragment_of = [&](const SharedTiles& tiles, FragmentRole role, const Index& stage, const Index& token,
                               int feature, bool column_major) {
    return load_fragment(shape, role, tiles.memory(), tiles.index(stage, feature, token), tiles.layout().stride(),
                         column_major);
  };

  q.put(0, q.fetch(query_block, true));
  const OnlineSoftmax softmax(k, problem, batch, query_block * queries + k.subgroup_index() * side);
  std::vector<Variable> sums(padded_features(problem.values) / side);
  for (Variable& sum : sums) sum = k.variable(fill_accumulator(k, shape, 0));
  const auto current_sums = [&] {
    Elements elements;
    for (const Variable& sum : sums) OnlineSoftmax::append(elements, sum.get());
    return elements;
  };

  run_pipeline(k, key_tiles, value_tiles, visible_keys(problem, (query_block + 1) * queries),
               [&](const Index& block, const Index& stage) {
                 std::vector<Value> products(keys / side, fill_accumulator(k, shape, 0));
                 for (int feature = 0; feature < q.layout().outer; feature += side) {
                   const Value query = fragment_of(q, FragmentRole::a, 0, k.subgroup_index() * side, feature, false);
                   for (int j = 0; j < keys / side; ++j)
                     products[j] = mma(query, fragment_of(key_tiles, FragmentRole::b, stage, j * side, feature, true),
                                       products[j]);
                 }
                 Elements scores;
                 for (const Value& product : products) OnlineSoftmax::append(scores, product);
                 std::array<Value, 2> earlier;
                 const Elements weights = softmax.weigh(
                     scores, block * keys, problem.options.causal || !is_multiple(problem.key_count(), keys), earlier);

                 const Elements rescaled = OnlineSoftmax::scaled(current_sums(), earlier);
                 for (int i = 0; i < std::ssize(sums); ++i) {
                   Value sum = OnlineSoftmax::fragment(rescaled, i, FragmentRole::accumulator, shape.input);
                   for (int j = 0; j < keys / side; ++j) {
                     sum = mma(OnlineSoftmax::fragment(weights, j, FragmentRole::a, shape.input),
                               fragment_of(value_tiles, FragmentRole::b, stage, j * side, i * side, false), sum);
                   }
                   sums[i].set(sum);
                 }
               });
  softmax.store(softmax.normalize(current_sums()));
}

std::vector<Config> configurations(const AttentionProblem& problem, const Capabilities& capabilities,
                                   sym::Hints& hints) {
  const bool is_small =
      hints.decide(sym::product(problem.batch_shape()) * problem.query_count() < 64 * capabilities.compute_units);
  std::vector<Config> space;
  for (const auto& [queries, keys] :
       {std::pair{is_small ? 32 : 64, 64}, {is_small ? 64 : 128, 64}, {64, 32}, {32, 32}, {32, 128}}) {
    const int64_t stage_bytes = layout_of(problem.keys, keys, 1).bytes() + layout_of(problem.values, keys, 1).bytes();
    if (layout_of(problem.queries, queries, 1).bytes() + 2 * stage_bytes <= capabilities.max_shared_bytes) {
      space.push_back({{"queries", queries}, {"keys", keys}, {"stages", 2}});
    }
  }
  return space;
}

void build_mma(Recipe& recipe, const AttentionProblem& problem, const Config& config) {
  const std::array sources{token_source(recipe, problem, problem.queries), token_source(recipe, problem, problem.keys),
                           token_source(recipe, problem, problem.values)};
  const Index workgroups = sym::product(problem.batch_shape()) * ceil_div(problem.query_count(), config.at("queries"));
  recipe.kernel("attention", {workgroups, config.at("queries") / side * recipe.capabilities().subgroup_width},
                [&](const Builder& k) { trace(k, problem, sources, config); });
}

}  // namespace

const Variant<AttentionProblem> mma_attention{
    .name = "mma",
    .applies = [](const AttentionProblem& problem, const Capabilities& capabilities) -> Condition {
      return has_fused_attention(problem.queries.dtype, problem.keys.shape.back(), problem.values.shape.back(),
                                 capabilities);
    },
    .configurations = configurations,
    .build = build_mma,
};

}  // namespace treadle::kernels
