#pragma once

#include "kernels/attention/online_softmax.h"
#include "kernels/attention/token_panels.h"

// Each warpgroup owns 64 tokens, and blocks of two other operands stream past them. It waits for its own products: the
// other warpgroups on its compute unit keep the tensor cores busy meanwhile, also while it starts and ends.
namespace treadle::kernels {

struct StreamSchedule {
  static constexpr int own_rows = 64;  ///< Of a warpgroup.

  int warpgroups;
  int resident;
  int streamed;  ///< The tokens of a block.
  int stages;

  static StreamSchedule from(const Config& config);
  Config to_config() const;

  int own() const { return warpgroups * own_rows; }
  /// For workgroups that share out the tokens of each head.
  ir::LaunchShape launch(const Index& heads, const Index& tokens) const;
  /// The workgroup's head, and the rank of its tokens by the length of their causal work.
  std::pair<Index, Index> share(const Builder& k, const AttentionProblem& problem, const Index& heads,
                                const Index& tokens) const;
};

gemm::TensorSource token_source(Recipe& recipe, const Input& input);

class BlockStream {
 public:
  using Elements = OnlineSoftmax::Elements;
  struct Place {
    Index batch;
    Index first_token;
  };
  /// Starts any further copy that belongs to a block.
  using Extra = std::function<void(const Index& stage, const Place& place, const experimental::Mbarrier& full)>;
  /// The tokens of a streamed operand under weights, to be added to sums.
  struct Term {
    Variable sums;
    int operand;
    Elements weights;
  };

  /// The first own and streamed operands meet in the scores. If there is a second own one, it meets the second too.
  BlockStream(const Builder& k, const StreamSchedule& schedule, const std::vector<const gemm::TensorSource*>& own,
              const std::array<const gemm::TensorSource*, 2>& streamed, Index count,
              std::function<Place(const Index& slot)> place_of, Extra extra = {}, int extra_bytes = 0);

  void start(const Place& own) const;
  void await_own() const;

  using Terms = FunctionRef<std::vector<Term>(const Index& slot, const Elements& weights, Elements second)>;

  /// For the blocks from `first` to `end`. `weigh` turns the scores into weights while any second product still runs.
  /// `terms` gets those weights and that product.
  void run(const Index& first, const Index& end, FunctionRef<Elements(const Index& slot, Elements scores)> weigh,
           Terms terms) const;
  /// The same for all the blocks of keys, weighed by `softmax`, which rescales `sums` as it goes.
  void run_softmax(const OnlineSoftmax& softmax, const QueryRows& rows, const Index& first_query, const Variable& sums,
                   Terms terms) const;

  /// Zeros, for each own token and each feature of a streamed operand.
  Variable new_sums(int operand) const;
  static Elements elements_of(const Variable& accumulator);

  Index stage_of(const Index& slot) const { return slot % schedule_.stages; }

 private:
  Condition is_loader() const { return equal(k_.local_index(), 0); }
  experimental::Mbarrier full(const Index& slot) const { return {barriers_, stage_of(slot)}; }
  experimental::Mbarrier empty(const Index& slot) const { return {barriers_, stage_of(slot) + schedule_.stages}; }
  experimental::Mbarrier has_own() const { return {barriers_, 2 * schedule_.stages}; }
  /// Warpgroups may drift a block apart before a copy has to wait for the slower one.
  int blocks_ahead() const { return schedule_.stages - (schedule_.warpgroups > 1 && schedule_.stages > 2 ? 2 : 1); }

  void fetch(const Index& slot) const;
  void start_product(const Variable& product, size_t operand, const Index& slot) const;
  void add(const std::vector<Term>& terms, const Index& slot) const;
  /// Multiplies each of a lane's two rows by its factor.
  void scale(const Variable& sums, const std::array<Value, 2>& factors) const;
  void set(const Variable& sums, const Elements& elements) const;

  const Builder& k_;
  StreamSchedule schedule_;
  std::vector<TokenPanels> own_;
  std::vector<TokenPanels> streamed_;
  DType dtype_;
  Buffer barriers_;
  Index count_;
  std::function<Place(const Index& slot)> place_of_;
  Extra extra_;
  int extra_bytes_;
};

extern const Variant<AttentionProblem> streaming_attention;

}  // namespace treadle::kernels
