// Each subgroup keeps 16 queries and their sums in registers, while blocks of keys and values stream through shared
// memory.
#include "base/math.h"
#include "kernels/attention/online_softmax.h"
#include "kernels/gemm/pipeline.h"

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
gemm::Source token_source(const Strided& strided, std::function<Coordinates(const Index&, const Index&)> place) {
  return gemm::Source::in_memory(
      strided.memory, false,
      [&strided, place = std::move(place)](const Index&, const Index& feature, const Index& token) {
        return gemm::Source::Address{strided.index(place(token, feature)), true};
      });
}

SharedTiles::Layout layout_of(const Input& input, int tokens, int stages) {
  return {input.dtype, padded_features(input), tokens, stages, false, gemm::run_length(input.dtype)};
}

void trace(const Builder& k, const Share& share, const std::array<Strided, 3>& operands, const Config& config) {
  const QueryRows& rows = share.rows();
  const AttentionProblem& problem = rows.problem();
  const kernel::MatrixShape shape{side, side, side, problem.queries.dtype};
  const int keys = config.at("keys");
  const auto query_place = [&](const Index& row, const Index& feature) {
    return rows.at(share.first_row() + row, feature);
  };
  const auto key_place = [&](const Index& key, const Index& feature) {
    return problem.key_at(k, rows.key_batch(), share.first_key() + key, feature);
  };
  const std::array sources{token_source(operands[0], query_place), token_source(operands[1], key_place),
                           token_source(operands[2], key_place)};
  const auto tiles_of = [&](int which, const Input& input, int tokens, int stages, const Index& count) {
    return SharedTiles(k, layout_of(input, tokens, stages), sources[which], {0, 0, input.shape.back(), count});
  };
  const SharedTiles q = tiles_of(0, problem.queries, config.at("queries"), 1, rows.count() - share.first_row());
  const SharedTiles key_tiles = tiles_of(1, problem.keys, keys, config.at("stages"), share.key_count());
  const SharedTiles value_tiles = tiles_of(2, problem.values, keys, config.at("stages"), share.key_count());
  const auto fragment_of = [&](const SharedTiles& tiles, FragmentRole role, const Index& stage, const Index& token,
                               int feature, bool column_major) {
    return load_fragment(shape, role, tiles.memory(), tiles.index(stage, feature, token), tiles.layout().stride(),
                         column_major);
  };

  q.put(0, q.fetch(0, true));
  const OnlineSoftmax softmax(k, rows, share.first_row() + k.subgroup_index() * side);
  std::vector<Variable> sums(padded_features(problem.values) / side);
  for (Variable& sum : sums) sum = k.variable(fill_accumulator(k, shape, 0));
  const auto current_sums = [&] {
    Elements elements;
    for (const Variable& sum : sums) OnlineSoftmax::append(elements, sum.get());
    return elements;
  };

  run_pipeline(k, key_tiles, value_tiles, share.key_count(), [&](const Index& block, const Index& stage) {
    std::vector<Value> products(keys / side, fill_accumulator(k, shape, 0));
    for (int feature = 0; feature < q.layout().outer; feature += side) {
      const Value query = fragment_of(q, FragmentRole::a, 0, k.subgroup_index() * side, feature, false);
      for (int j = 0; j < keys / side; ++j)
        products[j] = mma(query, fragment_of(key_tiles, FragmentRole::b, stage, j * side, feature, true), products[j]);
    }
    Elements scores;
    for (const Value& product : products) OnlineSoftmax::append(scores, product);
    std::array<Value, 2> earlier;
    const Elements weights = softmax.weigh(scores, share.first_key() + block * keys, rows.needs_masking(keys), earlier);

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
  softmax.store(share, current_sums());
}

struct MmaTile {
  int queries;
  int keys;
  int stages;
};

std::vector<MmaTile> tiles_for(const AttentionProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
  if (hints.decide(problem.grouped_queries() <= side)) {
    // Decoding waits for memory, so what counts is the bytes in flight: small stages, and several workgroups a unit.
    const int keys = padded_features(problem.keys) <= 64 ? 64 : 32;
    return {{side, keys, capabilities.async_copy ? 3 : 2}, {side, keys, 2}, {side, keys / 2, 4}, {side, keys * 2, 2}};
  }
  const bool is_small =
      hints.decide(sym::product(problem.batch_shape()) * problem.query_count() < 64 * capabilities.compute_units ||
                   problem.grouped_queries() <= 32);
  return {{is_small ? 32 : 64, 64, 2}, {is_small ? 64 : 128, 64, 2}, {64, 32, 2}, {32, 32, 2}, {32, 128, 2}};
}

std::vector<Config> configurations(const AttentionProblem& problem, const Capabilities& capabilities,
                                   sym::Hints& hints) {
  std::vector<Config> space;
  for (const auto& [queries, keys, stages] : tiles_for(problem, capabilities, hints)) {
    const int64_t bytes = layout_of(problem.queries, queries, 1).bytes() +
                          layout_of(problem.keys, keys, stages).bytes() +
                          layout_of(problem.values, keys, stages).bytes();
    const int64_t resident = std::min<int64_t>(capabilities.max_shared_bytes / bytes, queries == side ? 8 : 2);
    if (resident == 0) continue;
    add_with_parts(space, {{"queries", queries}, {"keys", keys}, {"stages", stages}}, problem,
                   resident * capabilities.compute_units, hints);
  }
  return space;
}

void build_mma(Recipe& recipe, const AttentionProblem& problem, const Config& config) {
  const int run = gemm::run_length(problem.queries.dtype);
  const std::array operands{token_rows(recipe, problem.queries, run), token_rows(recipe, problem.keys, run),
                            token_rows(recipe, problem.values, run)};
  build_in_shares(recipe, problem, config, config.at("queries") / side * recipe.capabilities().subgroup_width,
                  [&](const Builder& k, const Share& share) { trace(k, share, operands, config); });
}

}  // namespace

const Variant<AttentionProblem> mma_attention{
    .name = "mma",
    .applies = [](const AttentionProblem& problem, const Capabilities& capabilities) -> Condition {
      return fits_fragments(problem, capabilities) && problem.key_count() > 0;
    },
    .configurations = configurations,
    .build = build_mma,
};

}  // namespace treadle::kernels
