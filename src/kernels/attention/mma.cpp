// Each subgroup keeps 16 queries and their sums in registers, while blocks of keys and values stream through shared
// memory.
#include "kernels/attention/token_tiles.h"

namespace treadle::kernels {
namespace {

using Elements = OnlineSoftmax::Elements;

constexpr int side = TokenTiles::side;

void trace(const Builder& k, const Share& share, const std::array<Strided, 3>& operands, const Config& config) {
  const QueryRows& rows = share.rows();
  const AttentionProblem& problem = rows.problem();
  const int keys = config.at("keys");
  const TokenTiles queries(k, problem.queries, operands[0], query_tokens(rows, share.first_row()), config.at("queries"),
                           1);
  const Tokens visible = key_tokens(k, rows, share.first_key(), share.key_count());
  const TokenTiles key_tiles(k, problem.keys, operands[1], visible, keys, config.at("stages"));
  const TokenTiles value_tiles(k, problem.values, operands[2], visible, keys, config.at("stages"));

  queries.load_once();
  const OnlineSoftmax softmax(k, rows, share.first_row() + k.subgroup_index() * side);
  const WeightedSums sums(value_tiles);
  run_pipeline(
      k, key_tiles.tiles(), value_tiles.tiles(), share.key_count(), [&](const Index& block, const Index& stage) {
        std::array<Value, 2> earlier;
        const Elements weights = softmax.weigh(queries.times(key_tiles, stage), share.first_key() + block * keys,
                                               rows.needs_masking(keys), earlier);
        sums.set(OnlineSoftmax::scaled(sums.get(), earlier), weights, stage);
      });
  softmax.store(share, sums.get());
}

struct MmaTile {
  int queries;
  int keys;
  int stages;
};

std::vector<MmaTile> tiles_for(const AttentionProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
  if (hints.decide(problem.grouped_queries() <= side)) {
    // Decoding waits for memory, so what counts is the bytes in flight: small stages, and several workgroups a unit.
    const int keys = (problem.keys.shape.back() <= 64).always() ? 64 : 32;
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
    const int64_t bytes = TokenTiles::layout_of(problem.queries, queries, 1).bytes() +
                          TokenTiles::layout_of(problem.keys, keys, stages).bytes() +
                          TokenTiles::layout_of(problem.values, keys, stages).bytes();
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
