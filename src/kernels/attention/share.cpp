#include "kernels/attention/share.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

Shape grid_of(const AttentionProblem& problem, const Config& config) {
  return {sym::product(problem.key_batch_shape()), ceil_div(problem.grouped_queries(), config.at("queries")),
          config.at("parts")};
}

void join_parts(Recipe& recipe, const AttentionProblem& problem, const PartialResults& partials, int parts) {
  using Results = ReduceProblem::Results;
  const Shape shape{sym::product(problem.key_batch_shape()), problem.grouped_queries(), problem.values.shape.back()};
  const DType dtype = partials.sums.memory.dtype;
  // A column of nothing means the element's own feature.
  const auto load = [&](const Builder& k, const Strided& from, const Index& element, const Index& part,
                        std::optional<int> column, const Condition& guard) {
    const Coordinates at = sym::unflatten(element, shape);
    return from.memory.in(k).load(from.index({at[0], at[1], part, column ? Index(*column) : at[2]}), guard);
  };
  const auto greatest = [&](const Builder& k, const Index& element, const Index& part, Results,
                            const Condition& guard) { return load(k, partials.statistics, element, part, 0, guard); };
  const auto rescaled = [&](const Strided& from, std::optional<int> column) {
    return [&, column](const Builder& k, const Index& element, const Index& part, Results earlier,
                       const Condition& guard) {
      return load(k, from, element, part, column, guard) *
             softmax_weight(greatest(k, element, part, earlier, guard), earlier[0]);
    };
  };
  reduce(recipe, {.rows = sym::product(shape),
                  .columns = parts,
                  .columns_adjacent = false,
                  .memory_dtype = dtype,
                  .stages = {{Reducer::max, dtype, greatest},
                             {Reducer::sum, dtype, rescaled(partials.statistics, 1)},
                             {Reducer::sum, dtype, rescaled(partials.sums, std::nullopt)}},
                  .store_row = [&](const Builder& k, const Index& element, Results results, const Condition& guard) {
                    const Coordinates at = sym::unflatten(element, shape);
                    const int group = problem.options.group;
                    problem.result.store(k, problem.at(at[0] * group + at[1] % group, at[1] / group, at[2]),
                                         results[2] * softmax_factor(results[1], problem.options), guard);
                  }});
}

}  // namespace

Share::Share(const Builder& k, const AttentionProblem& problem, const Config& config,
             const std::optional<PartialResults>& partials)
    : k_(k),
      partials_(partials),
      place_(sym::unflatten(k.workgroup_index(), grid_of(problem, config))),
      rows_(k, problem, place_[0], problem.options.group) {
  const int block = config.at("keys");
  // Causal blocks get longer towards the end, so those start first.
  first_row_ = (grid_of(problem, config)[1] - 1 - place_[1]) * config.at("queries");
  first_key_ = rows_.first_key(first_row_) / block * block;
  key_count_ = max(rows_.end_key(first_row_ + config.at("queries")) - first_key_, 0);
  if (!partials) return;
  const Index part_length = ceil_div(key_count_, block * config.at("parts")) * block;
  first_key_ += place_[2] * part_length;
  key_count_ = max(min(key_count_ - place_[2] * part_length, part_length), 0);
}

void Share::store(const Index& row, const Index& feature, const Value& sum, const Value& greatest,
                  const Value& total) const {
  const AttentionProblem& problem = rows_.problem();
  const Condition exists = row < rows_.count() && feature < problem.values.shape.back();
  if (!partials_)
    return problem.result.store(k_, rows_.at(row, feature), sum * softmax_factor(total, problem.options), exists);
  const auto put = [&](const Strided& to, const Index& column, const Value& value, const Condition& guard) {
    to.memory.in(k_).store(to.index({place_[0], row, place_[2], column}), value, guard);
  };
  put(partials_->sums, feature, sum, exists);
  put(partials_->statistics, 0, greatest, exists && equal(feature, 0));
  put(partials_->statistics, 1, total, exists && equal(feature, 0));
}

void build_in_shares(Recipe& recipe, const AttentionProblem& problem, const Config& config, int workgroup_size,
                     FunctionRef<void(const Builder&, const Share&)> work) {
  const Shape grid = grid_of(problem, config);
  const int parts = config.at("parts");
  const auto scratch = [&](const Index& columns) {
    return recipe.scratch(compute_type(problem.queries.dtype), {grid[0], problem.grouped_queries(), parts, columns},
                          {0, 1, 2, 3});
  };
  std::optional<PartialResults> partials;
  if (parts > 1) partials = {scratch(problem.values.shape.back()), scratch(2)};
  // Without a bound, ptxas spills registers to fit more workgroups.
  recipe.kernel("attention",
                {.workgroups = sym::product(grid), .workgroup_size = workgroup_size, .resident_workgroups = 1},
                [&](const Builder& k) { work(k, Share(k, problem, config, partials)); });
  if (partials) join_parts(recipe, problem, *partials, parts);
}

void add_with_parts(std::vector<Config>& space, Config config, const AttentionProblem& problem, int64_t workgroups,
                    sym::Hints& hints) {
  constexpr int64_t most_parts = 128;
  // Fewer keys do not repay the launch that joins the parts, least of all when there are many rows to join.
  const int64_t shortest_part = config.at("queries") <= 16 ? 64 : 256;
  const int64_t window = problem.options.window;
  const Index keys = window > 0 ? min(problem.key_count(), problem.query_count() + window) : problem.key_count();
  config["parts"] = 1;
  const Index unsplit = sym::product(grid_of(problem, config));
  const bool splits = hints.decide(keys > 2 * shortest_part && unsplit * 2 <= workgroups);
  const int64_t filling = splits ? workgroups / std::max<int64_t>(hints.bucket(unsplit), 1) : 1;
  const int64_t most = splits ? std::min(hints.bucket(keys) / shortest_part, most_parts) : 1;
  for (const int64_t parts : {filling, filling * 2, filling / 2, int64_t{1}}) {
    config["parts"] = static_cast<int>(std::clamp<int64_t>(parts, 1, most));
    if (std::ranges::count(space, config) == 0) space.push_back(config);
  }
}

}  // namespace treadle::kernels
