// The two kernels of gradient.cpp, on Hopper.
#include <numbers>

#include "kernels/attention/block_stream.h"
#include "kernels/attention/gradient.h"

namespace treadle::kernels {
namespace {

using namespace experimental;

class WarpgroupGradients {
 public:
  WarpgroupGradients(Recipe& recipe, const AttentionGradientProblem& problem)
      : problem_(problem),
        forward_(problem.forward),
        queries_(token_source(recipe, forward_.queries)),
        keys_(token_source(recipe, forward_.keys)),
        values_(token_source(recipe, forward_.values)),
        cotangent_(token_source(recipe, problem.cotangent)),
        statistics_(recipe.scratch(DType::f32, {heads(), 2 * round_up(forward_.query_count(), 16)}, {0, 1})) {}

  Index heads() const { return sym::product(forward_.batch_shape()); }
  Index key_heads() const { return sym::product(forward_.key_batch_shape()); }

  void sum_over_keys(const Builder& k, const StreamSchedule& schedule) const {
    const Index blocks = ceil_div(forward_.query_count(), schedule.own());
    const auto [head, rank] = schedule.share(k, forward_, heads(), forward_.query_count());
    const QueryRows rows(k, forward_, head, 1);
    const Index first_query = (blocks - 1 - rank) * schedule.own();
    const Index count = ceil_div(rows.end_key(first_query + schedule.own()), schedule.streamed);
    const BlockStream stream(k, schedule, {&queries_, &cotangent_}, {&keys_, &values_}, count, [&](const Index& slot) {
      return BlockStream::Place{rows.key_batch(), slot * schedule.streamed};
    });
    stream.start({head, first_query});

    const Index first_row = first_query + k.subgroup_index() * 16;
    const std::array agreement = agreements(k, problem_, rows, first_row);
    const OnlineSoftmax softmax(k, rows, first_row);
    const Variable sums = stream.new_sums(0);
    stream.await_own();
    stream.run_softmax(softmax, rows, first_query, sums, [&](const Index&, const Elements& weights, Elements pulls) {
      for (size_t i = 0; i < pulls.size(); ++i)
        pulls[i] = weights[i] * (pulls[i] - agreement[OnlineSoftmax::row_of(i)]);
      return std::vector{BlockStream::Term{sums, 0, pulls}};
    });

    softmax.store(scaled(softmax.normalize(BlockStream::elements_of(sums))));
    const Index lane = k.lane_index();
    for (const int half : {0, 1}) {
      const std::array statistics{stored_total(softmax.log_total(half)), agreement[half]};
      for (const int which : {0, 1}) {
        const Index place = 2 * first_row + which * 16 + lane / 8 * 4 + half * 2 + lane / 4 % 2;
        statistics_.memory.in(k).store(statistics_.index({head, place}), statistics[which],
                                       first_row < rows.count() && equal(lane % 4, 0));
      }
    }
  }

  /// Queries past the end have zeros for their cotangents, and so add nothing.
  void sum_over_queries(const Builder& k, const StreamSchedule& schedule) const {
    const auto [key_head, rank] = schedule.share(k, forward_, key_heads(), forward_.key_count());
    const Index first_key = rank * schedule.own();
    const int group = forward_.options.group;
    const auto queries_blind_to = [&](const Index& key) {
      return forward_.options.causal ? max(key - forward_.key_count() + forward_.query_count(), 0) : Index(0);
    };
    const Index first_block = queries_blind_to(first_key) / schedule.streamed;
    const Index count = (ceil_div(forward_.query_count(), schedule.streamed) - first_block) * group;
    const auto place_of = [&](const Index& slot) {
      return BlockStream::Place{key_head * group + slot % group, (first_block + slot / group) * schedule.streamed};
    };
    const int length = 2 * schedule.streamed;
    const Buffer statistics = k.shared(DType::f32, schedule.stages * length, 128);
    const TensorMap map = tensor_map(statistics_.memory.in(k),
                                     {0, {statistics_.strides[0], heads()}, {1, statistics_.strides[0]}, {length, 1}});
    const auto load_statistics = [&](const Index& stage, const BlockStream::Place& place, const Mbarrier& full) {
      tensor_load(statistics, stage * length, map, {2 * place.first_token, place.batch}, full);
    };
    const BlockStream stream(k, schedule, {&keys_, &values_}, {&queries_, &cotangent_}, count, place_of,
                             load_statistics, length * byte_width(DType::f32));
    stream.start({key_head, first_key});

    const auto key_of = [&](size_t element) {
      return first_key + k.subgroup_index() * 16 + OnlineSoftmax::row_in_tile(k, element);
    };
    // For each of a lane's elements.
    const auto statistic = [&](const Index& slot, int which) {
      Elements each;
      for (int done = 0; done < length; done += 32) {
        const Value four =
            statistics.load_vector(stream.stage_of(slot) * length + done + which * 16 + k.lane_index() % 4 * 4, 4);
        for (const int i : {0, 1, 0, 1, 2, 3, 2, 3}) each.push_back(four[i]);
      }
      return each;
    };
    const std::vector sums{stream.new_sums(0), stream.new_sums(1)};
    stream.await_own();
    const auto run = [&](const Index& first, const Index& end, bool masking) {
      const auto weigh = [&](const Index& slot, Elements scores) {
        const BlockStream::Place place = place_of(slot);
        const QueryRows rows(k, forward_, place.batch, 1);
        const Elements totals = statistic(slot, 0);
        for (size_t i = 0; i < scores.size(); ++i) {
          const Index row = place.first_token + OnlineSoftmax::column_in_tile(k, i);
          scores[i] = weight_of(rows, scores[i], totals[i], row, key_of(i), masking);
        }
        return scores;
      };
      stream.run(first, end, weigh, [&](const Index& slot, const Elements& weights, Elements pulls) {
        const Elements agreement = statistic(slot, 1);
        for (size_t i = 0; i < pulls.size(); ++i) pulls[i] = weights[i] * (pulls[i] - agreement[i]);
        return std::vector<BlockStream::Term>{{sums[0], 0, pulls}, {sums[1], 1, weights}};
      });
    };
    const Index partly_blind = min(
        (ceil_div(queries_blind_to(first_key + schedule.own() - 1), schedule.streamed) - first_block) * group, count);
    if (forward_.options.causal) run(0, partly_blind, true);
    // Keys past the end are never stored, but they have no bias to read.
    run(partly_blind, count, forward_.bias && !is_multiple(forward_.key_count(), schedule.own()));

    const auto store = [&](const Output& output, const Elements& elements) {
      for (size_t i = 0; i < elements.size(); ++i) {
        const Index feature = OnlineSoftmax::column_in_tile(k, i);
        output.store(
            k, forward_.key_at(k, key_head, key_of(i), feature), elements[i],
            gemm::in_tiled_range(key_of(i), forward_.key_count(), schedule.own()) && feature < output.shape.back());
      }
    };
    store(problem_.keys, scaled(BlockStream::elements_of(sums[0])));
    store(problem_.values, BlockStream::elements_of(sums[1]));
  }

 private:
  using Elements = OnlineSoftmax::Elements;

  /// Without a bias, it is kept in the form that makes a weight one multiplication and addition from an exponential.
  Value stored_total(const Value& log_total) const {
    return forward_.bias ? log_total : select(equal(log_total, hidden_score), 0, log_total * -std::numbers::log2e);
  }
  Value weight_of(const QueryRows& rows, const Value& product, const Value& total, const Index& row, const Index& key,
                  bool masking) const {
    if (forward_.bias) return softmax_weight(rows.score(product, row, key, masking), total);
    const Value weight = fast_exp2(fma(product, forward_.options.scale * std::numbers::log2e, total));
    return masking ? select(rows.sees(row, key), weight, 0) : weight;
  }

  Elements scaled(Elements sums) const {
    for (Value& sum : sums) sum = sum * forward_.options.scale;
    return sums;
  }

  const AttentionGradientProblem& problem_;
  const AttentionProblem& forward_;
  gemm::TensorSource queries_;
  gemm::TensorSource keys_;
  gemm::TensorSource values_;
  gemm::TensorSource cotangent_;
  /// For each head and 16 queries: the logarithms of their sums of exponentials, and then their agreements. The four
  /// that a lane meets as columns are neighbours.
  Strided statistics_;
};

std::vector<Config> stream_configurations(const AttentionGradientProblem& problem, const Capabilities&, sym::Hints&) {
  const auto config = [](int warpgroups, int resident, int streamed, int stages) {
    return StreamSchedule{warpgroups, resident, streamed, stages}.to_config();
  };
  // Wide heads or a bias leave registers for only two warpgroups on a compute unit.
  const bool is_wide = !problem.forward.has_features_up_to(TokenPanels::panel);
  if (is_wide) return {config(2, 1, problem.forward.bias ? 32 : 64, 4), config(1, 2, 32, 3)};
  if (problem.forward.bias) return {config(1, 2, 64, 3), config(2, 1, 64, 4)};
  return {config(1, 3, 64, 3), config(1, 3, 64, 2), config(1, 2, 128, 2), config(2, 1, 128, 4)};
}

void build_streams(Recipe& recipe, const AttentionGradientProblem& problem, const Config& config) {
  const StreamSchedule schedule = StreamSchedule::from(config);
  const WarpgroupGradients kernels(recipe, problem);
  recipe.kernel("attention_query_gradient", schedule.launch(kernels.heads(), problem.forward.query_count()),
                [&](const Builder& k) { kernels.sum_over_keys(k, schedule); });
  recipe.kernel("attention_key_gradient", schedule.launch(kernels.key_heads(), problem.forward.key_count()),
                [&](const Builder& k) { kernels.sum_over_queries(k, schedule); });
}

}  // namespace

const Variant<AttentionGradientProblem> warpgroup_attention_gradient{
    .name = "wgmma",
    .applies = [](const AttentionGradientProblem& problem, const Capabilities& capabilities) -> Condition {
      return capabilities.warpgroup_mma && capabilities.tensor_copy && fits_fragments(problem.forward, capabilities);
    },
    .preferred = [](const AttentionGradientProblem& problem,
                    const Capabilities&) { return problem.forward.query_count() > 32; },
    .configurations = stream_configurations,
    .build = build_streams,
};

}  // namespace treadle::kernels
