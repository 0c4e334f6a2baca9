// A producer streams keys and values through shared memory, and each consumer warpgroup keeps 64 queries. A block's
// softmax runs while the tensor cores still multiply the block before it by its values.
#include "base/math.h"
#include "kernels/attention/online_softmax.h"
#include "kernels/attention/token_panels.h"

namespace treadle::kernels {
namespace {

using namespace experimental;
using kernel::FragmentRole;
using Elements = OnlineSoftmax::Elements;

constexpr int step = 16;  ///< The depth of one product.
constexpr int consumers = 2;
constexpr int queries = 64 * consumers;

/// A ring of blocks of tokens, with a barrier for each stage that says it is full and one that says it is empty.
class TokenRing {
 public:
  TokenRing(const Builder& k, const gemm::TensorSource& source, int tokens, int stages)
      : k_(k), stages_(stages), panels_(k, source, tokens, stages), barriers_(k.shared(DType::u64, 2 * stages)) {}

  int features() const { return panels_.features(); }

  void set_up() const {
    prefetch(panels_.map());
    for (int stage = 0; stage < stages_; ++stage) {
      initialize(full(stage), 1);
      initialize(empty(stage), consumers * 4);
    }
  }

  void load(const Index& slot, const Index& batch, const Index& first_token) const {
    wait(empty(slot), 1 - slot / stages_ % 2);
    arrive_expecting(full(slot), panels_.block_bytes());
    panels_.load(slot % stages_, batch, first_token, full(slot));
  }

  void acquire(const Index& slot) const { wait(full(slot), slot / stages_ % 2); }
  void release(const Index& slot) const {
    k_.when(equal(k_.lane_index(), 0), [&] { arrive(empty(slot)); });
  }

  SharedMatrix matrix(const Index& slot, const Index& token, int feature, bool tokens_are_depth) const {
    return panels_.matrix(slot % stages_, token, feature, tokens_are_depth);
  }

 private:
  Mbarrier full(const Index& slot) const { return {barriers_, slot % stages_}; }
  Mbarrier empty(const Index& slot) const { return {barriers_, slot % stages_ + stages_}; }

  const Builder& k_;
  int stages_;
  TokenPanels panels_;
  Buffer barriers_;
};

class AttentionKernel {
 public:
  AttentionKernel(const Builder& k, const AttentionProblem& problem, const std::array<gemm::TensorSource, 3>& sources,
                  const Config& config)
      : k_(k),
        problem_(problem),
        keys_per_block_(config.at("keys")),
        take_turns_(config.at("turns") != 0),
        queries_(k, sources[0], queries, 1),
        keys_(k, sources[1], keys_per_block_, config.at("stages")),
        values_(k, sources[2], keys_per_block_, config.at("stages")),
        turns_(k.shared(DType::u64, consumers)),
        consumer_(k.local_index() / 128 % consumers) {
    const Index query_blocks = ceil_div(problem.query_count(), queries);
    batch_ = k.workgroup_index() / query_blocks;
    // Causal blocks get longer towards the end, so those start first.
    first_query_ = (query_blocks - 1 - k.workgroup_index() % query_blocks) * queries;
    blocks_ = max(ceil_div(visible_keys(problem, first_query_ + queries), keys_per_block_), 1);
  }

  void run() const {
    const Condition is_producer = equal(k_.local_index(), consumers * 128);
    k_.when(is_producer, [&] {
      for (const TokenRing* ring : {&queries_, &keys_, &values_}) ring->set_up();
      for (int consumer = 0; consumer < consumers; ++consumer) initialize({turns_, consumer}, 4);
      async_fence(k_);
    });
    k_.barrier();
    await_inputs(k_);
    k_.when(
        k_.local_index() < consumers * 128, [&] { consume(); },
        [&] {
          release_registers(k_, 24);
          k_.when(is_producer, [&] { produce(); });
        });
  }

 private:
  /// Keys are taken from the last block backwards, so that the one that needs masking comes first.
  Index first_key(const Index& slot) const { return (blocks_ - 1 - slot) * keys_per_block_; }

  void produce() const {
    queries_.load(0, batch_, first_query_);
    const Index key_batch = batch_ / problem_.options.group;
    keys_.load(0, key_batch, first_key(0));
    k_.loop(blocks_, [&](const Index& slot) {
      k_.when(slot + 1 < blocks_, [&] { keys_.load(slot + 1, key_batch, first_key(slot + 1)); });
      values_.load(slot, key_batch, first_key(slot));
    });
  }

  void start_scores(const Variable& scores, const Index& slot) const {
    warpgroup_fence(k_);
    for (int feature = 0; feature < keys_.features(); feature += step) {
      warpgroup_mma(scores, queries_.matrix(0, consumer_ * 64, feature, false), keys_.matrix(slot, 0, feature, false),
                    feature > 0);
    }
    warpgroup_commit(k_);
  }

  void start_sums(const Variable& sums, const std::vector<Variable>& weights, const Index& slot) const {
    std::vector<Value> fragments;
    for (const Variable& part : weights) fragments.push_back(part.get());
    values_.acquire(slot);
    warpgroup_fence(k_);
    for (int i = 0; i < std::ssize(weights); ++i)
      warpgroup_mma(sums, fragments[i], values_.matrix(slot, i * step, 0, true), true);
    warpgroup_commit(k_);
  }

  static Elements elements_of(const Variable& accumulator) {
    Elements elements;
    OnlineSoftmax::append(elements, accumulator.get());
    return elements;
  }

  void consume() const {
    claim_registers(k_, 240);
    const DType dtype = problem_.queries.dtype;
    const OnlineSoftmax softmax(k_, problem_, batch_, first_query_ + k_.subgroup_index() * 16);
    const Variable scores = warpgroup_accumulator(k_, keys_per_block_);
    const Variable sums = warpgroup_accumulator(k_, values_.features());
    const auto set_sums = [&](const Elements& elements) {
      sums.set(OnlineSoftmax::fragment(elements, 0, FragmentRole::accumulator, dtype, values_.features()));
    };
    const bool causal = problem_.options.causal;
    const bool diagonal_fits_a_block =
        keys_per_block_ % queries == 0 && is_multiple(problem_.key_count() - problem_.query_count(), queries);

    queries_.acquire(0);
    keys_.acquire(0);
    start_scores(scores, 0);
    warpgroup_wait(k_, 0, {scores});
    keys_.release(0);
    std::array<Value, 2> earlier;
    const Elements first = softmax.weigh(elements_of(scores), first_key(0),
                                         causal || !is_multiple(problem_.key_count(), keys_per_block_), earlier);
    std::vector<Variable> weights;
    for (int i = 0; i < keys_per_block_ / step; ++i)
      weights.push_back(k_.variable(OnlineSoftmax::fragment(first, i, FragmentRole::a, dtype)));
    set_sums(Elements(values_.features() / 2, k_.value(DType::f32, 0)));

    k_.loop(blocks_ - 1, [&](const Index& slot) {
      keys_.acquire(slot + 1);
      // Taking turns puts one consumer's products beside the other's softmax.
      if (take_turns_) wait({turns_, consumer_}, (slot + 1 + consumer_) % 2);
      start_scores(scores, slot + 1);
      start_sums(sums, weights, slot);
      if (take_turns_) k_.when(equal(k_.lane_index(), 0), [&] { arrive({turns_, 1 - consumer_}); });
      warpgroup_wait(k_, 1, {scores});
      keys_.release(slot + 1);
      const Elements next =
          softmax.weigh(elements_of(scores), first_key(slot + 1), causal && !diagonal_fits_a_block, earlier);
      warpgroup_wait(k_, 0, {sums});
      values_.release(slot);
      set_sums(OnlineSoftmax::scaled(elements_of(sums), earlier));
      for (int i = 0; i < std::ssize(weights); ++i)
        weights[i].set(OnlineSoftmax::fragment(next, i, FragmentRole::a, dtype));
    });
    start_sums(sums, weights, blocks_ - 1);
    warpgroup_wait(k_, 0, {sums});
    softmax.store(softmax.normalize(elements_of(sums)));
  }

  const Builder& k_;
  const AttentionProblem& problem_;
  int keys_per_block_;
  bool take_turns_;
  TokenRing queries_;
  TokenRing keys_;
  TokenRing values_;
  Buffer turns_;
  Index consumer_;
  Index batch_;
  Index first_query_;
  Index blocks_;
};

void build_warpgroup(Recipe& recipe, const AttentionProblem& problem, const Config& config) {
  const auto source = [&](const Input& input) {
    return gemm::tensor_source(recipe, input, input.shape.size() - 1, true);
  };
  const std::array sources{source(problem.queries), source(problem.keys), source(problem.values)};
  const Index workgroups = sym::product(problem.batch_shape()) * ceil_div(problem.query_count(), queries);
  recipe.kernel("attention_warpgroup",
                {.workgroups = workgroups, .workgroup_size = (consumers + 1) * 128, .resident_workgroups = 1},
                [&](const Builder& k) { AttentionKernel(k, problem, sources, config).run(); });
}

}  // namespace

const Variant<AttentionProblem> warpgroup_attention{
    .name = "wgmma",
    .applies =
        [](const AttentionProblem& problem, const Capabilities& capabilities) {
          return capabilities.warpgroup_mma && capabilities.tensor_copy && fits_fragments(problem, capabilities) &&
                 !problem.lengths && problem.options.window == 0 && problem.key_count() > 0;
        },
    .preferred =
        [](const AttentionProblem& problem, const Capabilities& capabilities) {
          const Index all_queries = sym::product(problem.batch_shape()) * problem.query_count();
          return problem.query_count() > 64 &&
                 (problem.key_count() > 512 || all_queries >= queries * capabilities.compute_units);
        },
    .configurations =
        [](const AttentionProblem& problem, const Capabilities&, sym::Hints& hints) {
          std::vector<Config> space{{{"keys", 64}, {"stages", 4}, {"turns", 1}},
                                    {{"keys", 64}, {"stages", 4}, {"turns", 0}}};
          // A bias leaves no registers for more scores.
          if (!problem.bias) {
            const bool is_long = hints.bucket(problem.key_count()) > 512;
            space.insert(is_long ? space.begin() : space.end(), Config{{"keys", 128}, {"stages", 2}, {"turns", 1}});
          }
          return space;
        },
    .build = build_warpgroup,
};

}  // namespace treadle::kernels
