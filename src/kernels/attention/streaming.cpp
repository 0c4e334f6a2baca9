// For narrow heads and short sequences on Hopper, where a workgroup's start and end weigh as much as its products.
#include "kernels/attention/block_stream.h"

namespace treadle::kernels {
namespace {

void attend_in_stream(const Builder& k, const AttentionProblem& problem, const StreamSchedule& schedule,
                      const std::array<gemm::TensorSource, 3>& sources) {
  using Elements = OnlineSoftmax::Elements;
  const auto [head, rank] = schedule.share(k, problem, sym::product(problem.batch_shape()), problem.query_count());
  const QueryRows rows(k, problem, head, 1);
  const Index first_query = (ceil_div(problem.query_count(), schedule.own()) - 1 - rank) * schedule.own();
  const Index count = ceil_div(rows.end_key(first_query + schedule.own()), schedule.streamed);
  const BlockStream stream(k, schedule, {sources.data()}, {&sources[1], &sources[2]}, count, [&](const Index& slot) {
    return BlockStream::Place{rows.key_batch(), slot * schedule.streamed};
  });
  stream.start({head, first_query});

  const OnlineSoftmax softmax(k, rows, first_query + k.subgroup_index() * 16);
  const Variable sums = stream.new_sums(1);
  stream.await_own();
  stream.run_softmax(softmax, rows, first_query, sums, [&](const Index&, const Elements& weights, const Elements&) {
    return std::vector{BlockStream::Term{sums, 1, weights}};
  });
  softmax.store(softmax.normalize(BlockStream::elements_of(sums)));
}

std::vector<Config> streaming_configurations(const AttentionProblem& problem, const Capabilities&, sym::Hints&) {
  // A bias takes registers.
  if (problem.bias) return {StreamSchedule{1, 3, 64, 3}.to_config()};
  return {StreamSchedule{1, 4, 64, 2}.to_config(), StreamSchedule{1, 3, 128, 2}.to_config(),
          StreamSchedule{2, 2, 64, 4}.to_config(), StreamSchedule{1, 3, 64, 3}.to_config()};
}

void build_streaming(Recipe& recipe, const AttentionProblem& problem, const Config& config) {
  const StreamSchedule schedule = StreamSchedule::from(config);
  const std::array sources{token_source(recipe, problem.queries), token_source(recipe, problem.keys),
                           token_source(recipe, problem.values)};
  recipe.kernel("attention_streaming", schedule.launch(sym::product(problem.batch_shape()), problem.query_count()),
                [&](const Builder& k) { attend_in_stream(k, problem, schedule, sources); });
}

}  // namespace

const Variant<AttentionProblem> streaming_attention{
    .name = "streaming",
    .applies =
        [](const AttentionProblem& problem, const Capabilities& capabilities) {
          return problem.has_features_up_to(TokenPanels::panel) && warpgroup_attention.applies(problem, capabilities);
        },
    .preferred =
        [](const AttentionProblem& problem, const Capabilities& capabilities) {
          const Index all_queries = sym::product(problem.batch_shape()) * problem.query_count();
          return problem.options.causal && problem.query_count() > 64 && problem.key_count() <= 2048 &&
                 all_queries >= StreamSchedule::own_rows * capabilities.compute_units;
        },
    .configurations = streaming_configurations,
    .build = build_streaming,
};

}  // namespace treadle::kernels
