#include "llm/network/experts.h"

#include "kernels/scatter/scatter.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/ordering.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::llm {
namespace {

using namespace ops;

/// Jobs, each one token for one expert, gathered into tiles of rows that share an expert.
struct Tiling {
  Value jobs;    ///< [tile, row]. A spare row has job 0.
  Value picks;   ///< The expert of each tile.
  Value places;  ///< The row of each job, among those of all the tiles.
};

Tiling tile_jobs(const Value& expert_of, int64_t experts) {
  const Expr& count = expert_of.shape()[0];
  const Value numbers = iota(DType::i32, {count}, 0);
  // So few seldom share an expert.
  if (hints().decide(count <= 2 * experts)) return {reshape(numbers, {count, 1}), expert_of, numbers};

  const int rows = hints().decide(count <= 64 * experts) ? 16 : 64;
  const Expr tiles = count / rows + experts;
  const Value is_own = equal(expand_dims(expert_of, {0}), iota(DType::i32, {experts, 1}, 0));
  const Value so_far = cumulative_sum(cast(is_own, DType::i32), 1);
  const Value own_tiles = (slice(so_far, 1, count - 1, 1) + (rows - 1)) / rows;
  const Value ends = cumulative_sum(own_tiles, 0);
  const Value places = reshape(sum(where(is_own, (ends - own_tiles) * rows + so_far - 1, 0), {0}), {count});
  const Value jobs = scatter_rows(full({tiles * rows, 1}, Scalar::from_integer(DType::i32, 0)), places,
                                  reshape(numbers, {count, 1}), kernels::Combine::replace);
  const Value picks = sum(cast(iota(DType::i32, {1, tiles}, 1) >= ends, DType::i32), {0});
  return {reshape(jobs, {tiles, rows}), reshape(picks, {tiles}), places};
}

}  // namespace

Value mix_experts(const Value& x, const Value& scores, const Experts& experts, ExpertWork work) {
  const Expr& tokens = x.shape()[0];
  const Expr& width = x.shape()[1];
  const std::vector<Value> best = top_k(softmax(scores, {1}), experts.chosen, 1, true);
  const Value shares = experts.renormalizes ? best[0] / sum(best[0], {1}) : best[0];
  const Tiling tiling = tile_jobs(reshape(cast(best[1], DType::i32), {tokens * experts.chosen}), experts.count);
  const Value results = work(take(x, tiling.jobs / experts.chosen, 0), tiling.picks);
  const Value by_token =
      take(reshape(results, {tiling.jobs.size(), width}), reshape(tiling.places, {tokens, experts.chosen}), 0);
  return reshape(sum(by_token * expand_dims(shares, {2}), {1}), {tokens, width});
}

}  // namespace treadle::llm
