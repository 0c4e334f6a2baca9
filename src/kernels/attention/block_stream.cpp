#include "kernels/attention/block_stream.h"

#include <algorithm>

namespace treadle::kernels {
namespace {

using namespace experimental;

constexpr int product_depth = 16;

}  // namespace

StreamSchedule StreamSchedule::from(const Config& config) {
  return {config.at("warpgroups"), config.at("resident"), config.at("streamed"), config.at("stages")};
}

Config StreamSchedule::to_config() const {
  return {{"warpgroups", warpgroups}, {"resident", resident}, {"streamed", streamed}, {"stages", stages}};
}

ir::LaunchShape StreamSchedule::launch(const Index& heads, const Index& tokens) const {
  return {.workgroups = heads * ceil_div(tokens, own()),
          .workgroup_size = warpgroups * 128,
          .resident_workgroups = resident};
}

std::pair<Index, Index> StreamSchedule::share(const Builder& k, const AttentionProblem& problem, const Index& heads,
                                              const Index& tokens) const {
  // As many heads as the cache holds go together, longest work first, so that the launch ends on short work.
  constexpr int64_t cached_elements = 4 << 20;
  const int64_t each = (problem.key_count() * problem.keys.shape.back()).constant().value_or(cached_elements);
  const int64_t most = problem.options.causal ? std::max<int64_t>(heads.constant().value_or(1), 1) : 1;
  int64_t together = std::clamp<int64_t>(cached_elements / each, 1, most);
  while (!is_multiple(heads, together)) --together;
  const Coordinates at =
      sym::unflatten(k.workgroup_index(), Shape{heads / together, ceil_div(tokens, own()), together});
  return {at[0] * together + at[2], at[1]};
}

gemm::TensorSource token_source(Recipe& recipe, const Input& input) {
  return gemm::tensor_source(recipe, input, input.shape.size() - 1, true);
}

BlockStream::BlockStream(const Builder& k, const StreamSchedule& schedule,
                         const std::vector<const gemm::TensorSource*>& own,
                         const std::array<const gemm::TensorSource*, 2>& streamed, Index count,
                         std::function<Place(const Index& slot)> place_of, Extra extra, int extra_bytes)
    : k_(k),
      schedule_(schedule),
      dtype_(own[0]->memory.dtype),
      count_(std::move(count)),
      place_of_(std::move(place_of)),
      extra_(std::move(extra)),
      extra_bytes_(extra_bytes) {
  for (const gemm::TensorSource* source : own) own_.emplace_back(k, *source, schedule.own(), 1);
  for (const gemm::TensorSource* source : streamed)
    streamed_.emplace_back(k, *source, schedule.streamed, schedule.stages);
  barriers_ = k.shared(DType::u64, 2 * schedule.stages + 1);
}

void BlockStream::start(const Place& own) const {
  k_.when(is_loader(), [&] {
    for (const auto* operands : {&own_, &streamed_}) {
      for (const TokenPanels& panels : *operands) prefetch(panels.map());
    }
    for (int stage = 0; stage < schedule_.stages; ++stage) {
      initialize(full(stage), 1);
      initialize(empty(stage), schedule_.warpgroups * 4);
    }
    initialize(has_own(), static_cast<int>(own_.size()));
    async_fence(k_);
  });
  k_.barrier();
  await_inputs(k_);
  k_.when(is_loader(), [&] {
    for (const TokenPanels& panels : own_) {
      arrive_expecting(has_own(), panels.block_bytes());
      panels.load(0, own.batch, own.first_token, has_own());
    }
  });
  for (int slot = 0; slot < blocks_ahead(); ++slot) fetch(slot);
}

void BlockStream::await_own() const { wait(has_own(), 0); }

void BlockStream::run(const Index& first, const Index& end,
                      FunctionRef<Elements(const Index& slot, Elements scores)> weigh, Terms terms) const {
  k_.loop(end - first, [&](const Index& turn) {
    const Index slot = first + turn;
    std::vector<Variable> products(own_.size());
    for (Variable& product : products) product = warpgroup_accumulator(k_, schedule_.streamed);
    const bool has_second = products.size() > 1;
    wait(full(slot), slot / schedule_.stages % 2);
    warpgroup_fence(k_);
    for (size_t i = 0; i < products.size(); ++i) start_product(products[i], i, slot);
    fetch(slot + blocks_ahead());
    warpgroup_wait(k_, has_second ? 1 : 0, {products[0]});
    const Elements weights = weigh(slot, elements_of(products[0]));
    if (has_second) warpgroup_wait(k_, 0, {products[1]});
    add(terms(slot, weights, has_second ? elements_of(products[1]) : Elements()), slot);
    k_.when(equal(k_.lane_index(), 0), [&] { arrive(empty(slot)); });
  });
}

void BlockStream::run_softmax(const OnlineSoftmax& softmax, const QueryRows& rows, const Index& first_query,
                              const Variable& sums, Terms terms) const {
  const auto run_blocks = [&](const Index& first, const Index& end, bool masking) {
    const auto weigh = [&](const Index& slot, Elements scores) {
      std::array<Value, 2> earlier;
      scores = softmax.weigh(std::move(scores), slot * schedule_.streamed, masking, earlier);
      scale(sums, earlier);
      return scores;
    };
    run(first, end, weigh, terms);
  };
  const Index seen_by_all = rows.end_key(first_query + 1) / schedule_.streamed;
  run_blocks(0, seen_by_all, false);
  if (rows.needs_masking(schedule_.streamed)) run_blocks(seen_by_all, count_, true);
}

Variable BlockStream::new_sums(int operand) const {
  const Variable sums = warpgroup_accumulator(k_, streamed_[operand].features());
  set(sums, Elements(streamed_[operand].features() / 2, k_.value(DType::f32, 0)));
  return sums;
}

void BlockStream::scale(const Variable& sums, const std::array<Value, 2>& factors) const {
  set(sums, OnlineSoftmax::scaled(elements_of(sums), factors));
}

BlockStream::Elements BlockStream::elements_of(const Variable& accumulator) {
  Elements elements;
  OnlineSoftmax::append(elements, accumulator.get());
  return elements;
}

void BlockStream::fetch(const Index& slot) const {
  k_.when(is_loader() && slot < count_, [&] {
    const Place place = place_of_(slot);
    wait(empty(slot), 1 - slot / schedule_.stages % 2);
    arrive_expecting(full(slot), streamed_[0].block_bytes() + streamed_[1].block_bytes() + extra_bytes_);
    for (const TokenPanels& panels : streamed_) panels.load(stage_of(slot), place.batch, place.first_token, full(slot));
    if (extra_) extra_(stage_of(slot), place, full(slot));
  });
}

void BlockStream::start_product(const Variable& product, size_t operand, const Index& slot) const {
  const Index own_row = k_.local_index() / 128 * StreamSchedule::own_rows;
  for (int feature = 0; feature < own_[operand].features(); feature += product_depth) {
    warpgroup_mma(product, own_[operand].matrix(0, own_row, feature, false),
                  streamed_[operand].matrix(stage_of(slot), 0, feature, false), feature > 0);
  }
  warpgroup_commit(k_);
}

void BlockStream::add(const std::vector<Term>& terms, const Index& slot) const {
  const int steps = schedule_.streamed / product_depth;
  std::vector<Value> fragments;
  std::vector<Variable> sums;
  for (const Term& term : terms) {
    sums.push_back(term.sums);
    for (int i = 0; i < steps; ++i)
      fragments.push_back(OnlineSoftmax::fragment(term.weights, i, kernel::FragmentRole::a, dtype_));
  }
  warpgroup_fence(k_);
  for (int i = 0; i < std::ssize(fragments); ++i) {
    const Term& term = terms[i / steps];
    warpgroup_mma(term.sums, fragments[i],
                  streamed_[term.operand].matrix(stage_of(slot), i % steps * product_depth, 0, true), true);
  }
  warpgroup_commit(k_);
  warpgroup_wait(k_, 0, sums);
}

void BlockStream::set(const Variable& sums, const Elements& elements) const {
  sums.set(OnlineSoftmax::fragment(elements, 0, kernel::FragmentRole::accumulator, dtype_,
                                   2 * static_cast<int>(elements.size())));
}

}  // namespace treadle::kernels
