// With weights p, a score's gradient is p * (cotangent . value - agreement). One kernel sums it over the keys, finding
// each row's softmax on the way as the forward pass does. Another sums it over the queries. Neither needs atomics.
#include "kernels/attention/gradient.h"

#include "kernels/attention/token_tiles.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

class GradientKernels {
 public:
  GradientKernels(Recipe& recipe, const AttentionGradientProblem& problem, const Config& config)
      : problem_(problem),
        forward_(problem.forward),
        own_(config.at("own")),
        streamed_(config.at("streamed")),
        queries_(token_rows(recipe, forward_.queries, run())),
        keys_(token_rows(recipe, forward_.keys, run())),
        values_(token_rows(recipe, forward_.values, run())),
        cotangent_(token_rows(recipe, problem.cotangent, run())),
        statistics_(recipe.scratch(DType::f32, {batches(), round_up(forward_.grouped_queries(), 2), 2}, {0, 1, 2})) {}

  /// Of a kernel whose workgroups share out `tokens`.
  ir::LaunchShape launch(const Index& tokens, const Capabilities& capabilities) const {
    return {.workgroups = batches() * ceil_div(tokens, own_),
            .workgroup_size = own_ / TokenTiles::side * capabilities.subgroup_width,
            .resident_workgroups = 1};
  }

  void sum_over_keys(const Builder& k) const {
    const std::optional<PartialResults> unsplit;
    const Share share(k, forward_, {{"queries", own_}, {"keys", streamed_}, {"parts", 1}}, unsplit);
    const QueryRows& rows = share.rows();
    const Tokens own = query_tokens(rows, share.first_row());
    const Tokens visible = key_tokens(k, rows, share.first_key(), share.key_count());
    const TokenTiles queries(k, forward_.queries, queries_, own, own_, 1);
    const TokenTiles cotangent(k, problem_.cotangent, cotangent_, own, own_, 1);
    const TokenTiles keys(k, forward_.keys, keys_, visible, streamed_, stages);
    const TokenTiles values(k, forward_.values, values_, visible, streamed_, stages);
    queries.load_once();
    cotangent.load_once();

    const Index first_row = share.first_row() + k.subgroup_index() * TokenTiles::side;
    const auto row = [&](size_t which) { return first_row + OnlineSoftmax::row_in_tile(k, 2 * which); };
    const std::array agreement = agreements(k, problem_, rows, first_row);
    const OnlineSoftmax softmax(k, rows, first_row);
    const WeightedSums sums(keys);
    run_pipeline(k, keys.tiles(), values.tiles(), visible.count, [&](const Index& block, const Index& stage) {
      std::array<Value, 2> earlier;
      Elements weights = softmax.weigh(queries.times(keys, stage), share.first_key() + block * streamed_,
                                       rows.needs_masking(streamed_), earlier);
      const Elements pulls = cotangent.times(values, stage);
      for (size_t i = 0; i < weights.size(); ++i)
        weights[i] = weights[i] * (pulls[i] - agreement[OnlineSoftmax::row_of(i)]);
      sums.set(OnlineSoftmax::scaled(sums.get(), earlier), weights, stage);
    });
    softmax.store(scaled(softmax.normalize(sums.get())));
    for (const int which : {0, 1}) {
      const std::array statistics{softmax.log_total(which), agreement[which]};
      for (const int i : {0, 1}) {
        statistics_.memory.in(k).store(statistics_.index({rows.key_batch(), row(which), i}), statistics[i],
                                       row(which) < rows.count() && equal(OnlineSoftmax::column_in_tile(k, 0), 0));
      }
    }
  }

  void sum_over_queries(const Builder& k) const {
    const Coordinates place =
        sym::unflatten(k.workgroup_index(), Shape{batches(), ceil_div(forward_.key_count(), own_)});
    const QueryRows rows(k, forward_, place[0], forward_.options.group);
    const Index first_key = place[1] * own_;
    const Index blind_queries = max(first_key - forward_.key_count() + forward_.query_count(), 0);
    const Index first_row =
        forward_.options.causal ? blind_queries * forward_.options.group / streamed_ * streamed_ : 0;
    const Tokens own = key_tokens(k, rows, first_key, forward_.key_count() - first_key);
    const Tokens seeing = query_tokens(rows, first_row);
    const TokenTiles keys(k, forward_.keys, keys_, own, own_, 1);
    const TokenTiles values(k, forward_.values, values_, own, own_, 1);
    const TokenTiles queries(k, forward_.queries, queries_, seeing, streamed_, stages);
    const TokenTiles cotangent(k, problem_.cotangent, cotangent_, seeing, streamed_, stages);
    keys.load_once();
    values.load_once();

    const auto key_of = [&](size_t element) {
      return first_key + k.subgroup_index() * TokenTiles::side + OnlineSoftmax::row_in_tile(k, element);
    };
    const WeightedSums key_sums(queries);
    const WeightedSums value_sums(cotangent);
    run_pipeline(k, queries.tiles(), cotangent.tiles(), seeing.count, [&](const Index& block, const Index& stage) {
      const auto row_of = [&](size_t element) {
        return first_row + block * streamed_ + OnlineSoftmax::column_in_tile(k, element);
      };
      // Rows past the end have zeros for queries and cotangents, and so add nothing.
      const auto statistic = [&](size_t element, int which) {
        return statistics_.memory.in(k).load(statistics_.index({place[0], row_of(element), which}),
                                             gemm::in_tiled_range(row_of(element), rows.count(), streamed_));
      };
      Elements weights = keys.times(queries, stage);
      for (size_t i = 0; i < weights.size(); ++i)
        weights[i] =
            softmax_weight(rows.score(weights[i], row_of(i), key_of(i), rows.needs_masking(own_)), statistic(i, 0));
      value_sums.set(value_sums.get(), weights, stage);
      const Elements pulls = values.times(cotangent, stage);
      for (size_t i = 0; i < weights.size(); ++i) weights[i] = weights[i] * (pulls[i] - statistic(i, 1));
      key_sums.set(key_sums.get(), weights, stage);
    });
    const auto store = [&](const Output& output, const Elements& sums) {
      for (size_t i = 0; i < sums.size(); ++i) {
        const Index feature = OnlineSoftmax::column_in_tile(k, i);
        output.store(k, forward_.key_at(k, place[0], key_of(i), feature), sums[i],
                     gemm::in_tiled_range(key_of(i), forward_.key_count(), own_) && feature < output.shape.back());
      }
    };
    store(problem_.keys, scaled(key_sums.get()));
    store(problem_.values, value_sums.get());
  }

  static constexpr int stages = 2;

 private:
  using Elements = OnlineSoftmax::Elements;

  int run() const { return gemm::run_length(forward_.queries.dtype); }
  Index batches() const { return sym::product(forward_.key_batch_shape()); }
  Elements scaled(Elements sums) const {
    for (Value& sum : sums) sum = sum * forward_.options.scale;
    return sums;
  }

  const AttentionGradientProblem& problem_;
  const AttentionProblem& forward_;
  int own_;
  int streamed_;
  Strided queries_;
  Strided keys_;
  Strided values_;
  Strided cotangent_;
  Strided statistics_;  ///< [batch, row, 2]: the logarithm of the sum of exponentials, and the agreement.
};

std::vector<Config> gradient_configurations(const AttentionGradientProblem& problem, const Capabilities& capabilities,
                                            sym::Hints&) {
  // Wide heads leave registers for the scores of fewer tokens.
  const int usual = problem.forward.has_features_up_to(64) ? 64 : 32;
  std::vector<Config> space;
  for (const auto& [own, streamed] : {std::pair(64, usual), {128, usual}, {64, usual / 2}, {32, usual}, {32, 16}}) {
    const int tokens = own + GradientKernels::stages * streamed;
    const int64_t bytes = TokenTiles::layout_of(problem.forward.keys, tokens, 1).bytes() +
                          TokenTiles::layout_of(problem.forward.values, tokens, 1).bytes();
    if (bytes <= capabilities.max_shared_bytes) space.push_back({{"own", own}, {"streamed", streamed}});
  }
  return space;
}

const Variant<AttentionGradientProblem> mma_attention_gradient{
    .name = "mma",
    .applies = [](const AttentionGradientProblem& problem, const Capabilities& capabilities) -> Condition {
      return fits_fragments(problem.forward, capabilities);
    },
    .configurations = gradient_configurations,
    .build =
        [](Recipe& recipe, const AttentionGradientProblem& problem, const Config& config) {
          const GradientKernels kernels(recipe, problem, config);
          recipe.kernel("attention_query_gradient",
                        kernels.launch(problem.forward.grouped_queries(), recipe.capabilities()),
                        [&](const Builder& k) { kernels.sum_over_keys(k); });
          recipe.kernel("attention_key_gradient", kernels.launch(problem.forward.key_count(), recipe.capabilities()),
                        [&](const Builder& k) { kernels.sum_over_queries(k); });
        },
};

}  // namespace

std::array<Value, 2> agreements(const Builder& k, const AttentionGradientProblem& problem, const QueryRows& rows,
                                const Index& first_row) {
  constexpr int lanes = 4;
  constexpr int run = 8;
  const int64_t features = sym::constant_of(problem.cotangent.shape.back());
  const auto of_row = [&](const Index& row) {
    Value total = k.value(DType::f32, 0);
    for (int64_t done = 0; done < features; done += lanes * run) {
      const Index first = done + k.lane_index() % lanes * run;
      for (int i = 0; i < run; ++i) {
        const Coordinates at = rows.at(row, first + i);
        const Condition exists = row < rows.count() && first + (features % run == 0 ? 0 : i) < features;
        total = fma(problem.cotangent.load(k, at, exists), problem.attended.load(k, at, exists), total);
      }
    }
    return reduce_across(k, Reducer::sum, total, lanes);
  };
  return {of_row(first_row + OnlineSoftmax::row_in_tile(k, 0)), of_row(first_row + OnlineSoftmax::row_in_tile(k, 2))};
}

void attention_gradient(Recipe& recipe, const AttentionGradientProblem& problem) {
  build_best(recipe, "attention_gradient", problem, {&warpgroup_attention_gradient, &mma_attention_gradient},
             attention_key(problem.forward, false));
}

}  // namespace treadle::kernels
