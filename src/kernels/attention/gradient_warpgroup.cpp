// The two kernels of gradient.cpp, on Hopper. Each warpgroup owns 64 tokens, and blocks of the others stream past them.
// A warpgroup waits for its own products: the others on its compute unit keep the tensor cores busy meanwhile.
#include <numbers>

#include "base/math.h"
#include "base/system.h"
#include "kernels/attention/gradient.h"
#include "kernels/attention/online_softmax.h"
#include "kernels/attention/token_panels.h"

namespace treadle::kernels {
namespace {

using namespace experimental;

struct StreamSchedule {
  static constexpr int own_rows = 64;  ///< Of a warpgroup.
  static constexpr int depth = 16;     ///< Of one product.

  int warpgroups;
  int resident;
  int streamed;
  int stages;

  int own() const { return warpgroups * own_rows; }
  /// Warpgroups may drift a block apart before a copy has to wait for the slower one.
  int ahead() const { return warpgroups > 1 && stages > 2 ? stages - 2 : stages - 1; }
};

/// The products of one kernel. Its first operands meet in the scores, and its second ones in the weights' gradients.
class BlockStream {
 public:
  using Elements = OnlineSoftmax::Elements;
  using Pair = std::array<const gemm::TensorSource*, 2>;
  struct Place {
    Index batch;
    Index first_token;
  };
  /// Starts any further copy that belongs to a block.
  using Extra = std::function<void(const Index& stage, const Place& place, const Mbarrier& full)>;

  BlockStream(const Builder& k, const StreamSchedule& schedule, const Pair& own, const Pair& streamed, Index count,
              std::function<Place(const Index& slot)> place_of, Extra extra = {}, int extra_bytes = 0)
      : k_(k),
        schedule_(schedule),
        own_{TokenPanels(k, *own[0], schedule.own(), 1), TokenPanels(k, *own[1], schedule.own(), 1)},
        streamed_{TokenPanels(k, *streamed[0], schedule.streamed, schedule.stages),
                  TokenPanels(k, *streamed[1], schedule.streamed, schedule.stages)},
        dtype_(own[0]->memory.dtype),
        barriers_(k.shared(DType::u64, 2 * schedule.stages + 1)),
        count_(std::move(count)),
        place_of_(std::move(place_of)),
        extra_(std::move(extra)),
        extra_bytes_(extra_bytes) {}

  void start(const Place& own) const {
    k_.when(is_loader(), [&] {
      for (const int which : {0, 1}) {
        prefetch(own_[which].map());
        prefetch(streamed_[which].map());
      }
      for (int stage = 0; stage < schedule_.stages; ++stage) {
        initialize(full(stage), 1);
        initialize(empty(stage), schedule_.warpgroups * 4);
      }
      initialize(has_own(), 1);
      async_fence(k_);
    });
    k_.barrier();
    await_inputs(k_);
    k_.when(is_loader(), [&] {
      arrive_expecting(has_own(), own_[0].block_bytes() + own_[1].block_bytes());
      for (const TokenPanels& panels : own_) panels.load(0, own.batch, own.first_token, has_own());
    });
    for (int slot = 0; slot < schedule_.ahead(); ++slot) fetch(slot);
  }

  void await_own() const { wait(has_own(), 0); }

  /// For the blocks from `first` to `end`. `weigh` turns the scores into weights while the second product still runs.
  /// `add` gets those and that product, and must `add_to` every one of `sums`.
  void run(const Index& first, const Index& end, const std::vector<Variable>& sums,
           FunctionRef<Elements(const Index& slot, Elements scores)> weigh,
           FunctionRef<void(const Index& slot, const Elements& weights, Elements pulls)> add) const {
    k_.loop(end - first, [&](const Index& turn) {
      const Index slot = first + turn;
      const std::array products{warpgroup_accumulator(k_, schedule_.streamed),
                                warpgroup_accumulator(k_, schedule_.streamed)};
      wait(full(slot), slot / schedule_.stages % 2);
      warpgroup_fence(k_);
      for (const int which : {0, 1}) start_product(products[which], which, slot);
      fetch(slot + schedule_.ahead());
      warpgroup_wait(k_, 1, {products[0]});
      const Elements weights = weigh(slot, elements_of(products[0]));
      warpgroup_wait(k_, 0, {products[1]});
      add(slot, weights, elements_of(products[1]));
      warpgroup_commit(k_);
      warpgroup_wait(k_, 0, sums);
      k_.when(equal(k_.lane_index(), 0), [&] { arrive(empty(slot)); });
    });
  }

  /// Zeros, for each own token and each feature of a streamed operand.
  Variable new_sums(int which) const {
    const Variable sums = warpgroup_accumulator(k_, streamed_[which].features());
    set(sums, Elements(streamed_[which].features() / 2, k_.value(DType::f32, 0)));
    return sums;
  }
  void set(const Variable& sums, const Elements& elements) const {
    sums.set(OnlineSoftmax::fragment(elements, 0, kernel::FragmentRole::accumulator, dtype_,
                                     2 * static_cast<int>(elements.size())));
  }
  /// Starts adding the tokens of streamed operand `i` under `weights[i]` to `sums[i]`.
  void add_to(const std::vector<Variable>& sums, const std::vector<Elements>& weights, const Index& slot) const {
    const int steps = schedule_.streamed / StreamSchedule::depth;
    std::vector<Value> fragments;
    for (int i = 0; i < std::ssize(sums) * steps; ++i)
      fragments.push_back(OnlineSoftmax::fragment(weights[i / steps], i % steps, kernel::FragmentRole::a, dtype_));
    warpgroup_fence(k_);
    for (int i = 0; i < std::ssize(fragments); ++i) {
      warpgroup_mma(sums[i / steps], fragments[i],
                    streamed_[i / steps].matrix(stage_of(slot), i % steps * StreamSchedule::depth, 0, true), true);
    }
  }

  Index stage_of(const Index& slot) const { return slot % schedule_.stages; }

  static Elements elements_of(const Variable& accumulator) {
    Elements elements;
    OnlineSoftmax::append(elements, accumulator.get());
    return elements;
  }

 private:
  Condition is_loader() const { return equal(k_.local_index(), 0); }
  Mbarrier full(const Index& slot) const { return {barriers_, stage_of(slot)}; }
  Mbarrier empty(const Index& slot) const { return {barriers_, stage_of(slot) + schedule_.stages}; }
  Mbarrier has_own() const { return {barriers_, 2 * schedule_.stages}; }

  void fetch(const Index& slot) const {
    k_.when(is_loader() && slot < count_, [&] {
      const Place place = place_of_(slot);
      wait(empty(slot), 1 - slot / schedule_.stages % 2);
      arrive_expecting(full(slot), streamed_[0].block_bytes() + streamed_[1].block_bytes() + extra_bytes_);
      for (const TokenPanels& panels : streamed_)
        panels.load(stage_of(slot), place.batch, place.first_token, full(slot));
      if (extra_) extra_(stage_of(slot), place, full(slot));
    });
  }

  void start_product(const Variable& product, int which, const Index& slot) const {
    const Index own_row = k_.local_index() / 128 * StreamSchedule::own_rows;
    for (int feature = 0; feature < own_[which].features(); feature += StreamSchedule::depth) {
      warpgroup_mma(product, own_[which].matrix(0, own_row, feature, false),
                    streamed_[which].matrix(stage_of(slot), 0, feature, false), feature > 0);
    }
    warpgroup_commit(k_);
  }

  const Builder& k_;
  StreamSchedule schedule_;
  std::array<TokenPanels, 2> own_;
  std::array<TokenPanels, 2> streamed_;
  DType dtype_;
  Buffer barriers_;
  Index count_;
  std::function<Place(const Index& slot)> place_of_;
  Extra extra_;
  int extra_bytes_;
};

class WarpgroupGradients {
 public:
  WarpgroupGradients(Recipe& recipe, const AttentionGradientProblem& problem)
      : problem_(problem),
        forward_(problem.forward),
        queries_(source_of(recipe, forward_.queries)),
        keys_(source_of(recipe, forward_.keys)),
        values_(source_of(recipe, forward_.values)),
        cotangent_(source_of(recipe, problem.cotangent)),
        statistics_(recipe.scratch(DType::f32, {heads(), 2 * round_up(forward_.query_count(), 16)}, {0, 1})) {}

  Index heads() const { return sym::product(forward_.batch_shape()); }
  Index key_heads() const { return sym::product(forward_.key_batch_shape()); }

  void sum_over_keys(const Builder& k, const StreamSchedule& schedule) const {
    const Index blocks = ceil_div(forward_.query_count(), schedule.own());
    const auto [head, rank] = share_of(k, heads(), blocks);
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
    const auto run = [&](const Index& first, const Index& end, bool masking) {
      const auto weigh = [&](const Index& slot, Elements scores) {
        std::array<Value, 2> earlier;
        scores = softmax.weigh(std::move(scores), slot * schedule.streamed, masking, earlier);
        stream.set(sums, OnlineSoftmax::scaled(BlockStream::elements_of(sums), earlier));
        return scores;
      };
      stream.run(first, end, {sums}, weigh, [&](const Index& slot, const Elements& weights, Elements pulls) {
        for (size_t i = 0; i < pulls.size(); ++i)
          pulls[i] = weights[i] * (pulls[i] - agreement[OnlineSoftmax::row_of(i)]);
        stream.add_to({sums}, {pulls}, slot);
      });
    };
    const Index seen_by_all = rows.end_key(first_query + 1) / schedule.streamed;
    run(0, seen_by_all, false);
    if (rows.needs_masking(schedule.streamed)) run(seen_by_all, count, true);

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
    const auto [key_head, rank] = share_of(k, key_heads(), ceil_div(forward_.key_count(), schedule.own()));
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
      stream.run(first, end, sums, weigh, [&](const Index& slot, const Elements& weights, Elements pulls) {
        const Elements agreement = statistic(slot, 1);
        for (size_t i = 0; i < pulls.size(); ++i) pulls[i] = weights[i] * (pulls[i] - agreement[i]);
        stream.add_to(sums, {pulls, weights}, slot);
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

  static gemm::TensorSource source_of(Recipe& recipe, const Input& input) {
    return gemm::tensor_source(recipe, input, input.shape.size() - 1, true);
  }

  /// The workgroup's head, and the rank of its block by the length of its causal work. As many heads as the cache holds
  /// go together, longest blocks first, so that the launch ends on short ones.
  std::pair<Index, Index> share_of(const Builder& k, const Index& all, const Index& blocks) const {
    constexpr int64_t cached_elements = 4 << 20;
    const int64_t each = (forward_.key_count() * forward_.keys.shape.back()).constant().value_or(cached_elements);
    int64_t together = std::clamp<int64_t>(cached_elements / each, 1, all.constant().value_or(1));
    while (!is_multiple(all, together)) --together;
    const Coordinates at = sym::unflatten(k.workgroup_index(), Shape{all / together, blocks, together});
    return {at[0] * together + at[2], at[1]};
  }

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
    return Config{{"warpgroups", warpgroups}, {"resident", resident}, {"streamed", streamed}, {"stages", stages}};
  };
  // Wide heads or a bias leave registers for only two warpgroups on a compute unit.
  const bool is_wide = !problem.forward.has_features_up_to(TokenPanels::panel);
  if (is_wide) return {config(2, 1, problem.forward.bias ? 32 : 64, 4), config(1, 2, 32, 3)};
  if (problem.forward.bias) return {config(1, 2, 64, 3), config(2, 1, 64, 4)};
  return {config(1, 3, 64, 3), config(1, 3, 64, 2), config(1, 2, 128, 2), config(2, 1, 128, 4)};
}

void build_streams(Recipe& recipe, const AttentionGradientProblem& problem, const Config& given) {
  const auto all = stream_configurations(problem, recipe.capabilities(), recipe.hints());
  const Config config = environment("TREADLE_ATT") ? all[std::stoi(*environment("TREADLE_ATT")) % all.size()] : given;
  const StreamSchedule schedule{config.at("warpgroups"), config.at("resident"), config.at("streamed"),
                                config.at("stages")};
  const WarpgroupGradients kernels(recipe, problem);
  const auto launch = [&](const Index& heads, const Index& tokens) {
    return ir::LaunchShape{.workgroups = heads * ceil_div(tokens, schedule.own()),
                           .workgroup_size = schedule.warpgroups * 128,
                           .resident_workgroups = schedule.resident};
  };
  recipe.kernel("attention_query_gradient", launch(kernels.heads(), problem.forward.query_count()),
                [&](const Builder& k) { kernels.sum_over_keys(k, schedule); });
  recipe.kernel("attention_key_gradient", launch(kernels.key_heads(), problem.forward.key_count()),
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
