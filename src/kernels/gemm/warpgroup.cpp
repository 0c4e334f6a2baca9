// A persistent kernel. One producer keeps a ring of shared-memory stages full by tensor copies, and consumer warpgroups
// multiply from it. Each stage has a barrier that says it is full, and one that says it is empty again.
#include <span>

#include "base/math.h"
#include "kernels/gemm/warpgroup_schedule.h"

namespace treadle::kernels::gemm {
namespace {

using namespace experimental;
using Schedule = WarpgroupSchedule;

/// One operand's part of the ring.
class Ring {
 public:
  /// `sharers` workgroups of a cluster need the same blocks.
  Ring(const Builder& k, const TensorSource& source, int outer, const Index& stages, int sharers = 1)
      : k_(k),
        source_(source),
        sharers_(sharers),
        depth_(Schedule::block_bytes / byte_width(source.memory.dtype)),
        outer_(outer),
        box_outer_(source.along_depth ? outer / sharers : depth_),
        memory_(k.shared(source.memory.dtype, stages * stage_length(), 1024)) {
    TensorMapLayout layout = source.layout;
    layout.swizzle_bytes = Schedule::block_bytes;
    layout.box.assign(layout.windows.empty() ? layout.sizes.size() : 2, 1);
    layout.box[0] = depth_;
    layout.box[1] = box_outer_;
    map_ = tensor_map(source.memory.in(k), layout);
  }

  const TensorMap& map() const { return map_; }
  int stage_bytes() const { return stage_length() * byte_width(memory_.dtype()); }

  void load(const Index& stage, const Index& batch, const Index& first_outer, const Index& block,
            const Mbarrier& full) const {
    for (int outer = 0; outer < outer_; outer += box_outer_) {
      k_.when(sharers_ == 1 || equal(cluster_rank(k_), outer / box_outer_ % sharers_), [&] {
        tensor_load(memory_, stage * stage_length() + outer * depth_, map_,
                    source_.coordinates(batch, first_outer + outer, block * depth_), full,
                    sharers_ > 1 ? (1 << sharers_) - 1 : 0);
      });
    }
  }

  /// The operand of product `step`, of the four that a stage holds.
  SharedMatrix matrix(const Index& stage, const Index& outer, int step) const {
    const int depth = step * depth_ / 4;
    return {memory_, stage * stage_length() + outer * depth_ + (source_.along_depth ? depth : depth * depth_),
            !source_.along_depth, depth_ * depth_, source_.codes};
  }

 private:
  int stage_length() const { return static_cast<int>(round_up(outer_, box_outer_)) * depth_; }

  const Builder& k_;
  const TensorSource& source_;
  int sharers_;
  int depth_;
  int outer_;
  int box_outer_;
  Buffer memory_;
  TensorMap map_;
};

/// The clusters' share of the output.
struct Tiling {
  Index down;
  Index across;
  Index count;
  int stride;  ///< From one of a cluster's tiles to its next.

  Tiling(const Sizes& sizes, const Schedule& schedule, int compute_units)
      : down(ceil_div(sizes.m, schedule.m * schedule.cluster)),
        across(ceil_div(sizes.n, schedule.n)),
        count(sizes.batch * down * across),
        stride(compute_units * schedule.resident / schedule.cluster) {
    require(!schedule.keeps_b || stride % across == 0, "to keep B, the workgroups must share its columns evenly");
  }

  Index clusters() const { return min(count, stride); }
};

class WarpgroupKernel {
 public:
  WarpgroupKernel(const Builder& k, const TensorProblem& problem, const Schedule& schedule, const Tiling& tiling)
      : k_(k),
        problem_(problem),
        sizes_(problem.sizes),
        schedule_(schedule),
        tiling_(tiling),
        blocks_(ceil_div(sizes_.k * byte_width(sizes_.dtype), Schedule::block_bytes)),
        a_(k, problem.a, schedule.m, schedule.stages),
        b_(k, problem.b, schedule.n, schedule.keeps_b ? blocks_ : schedule.stages, schedule.cluster),
        staging_(k.shared(compute_type(sizes_.dtype), schedule.staging_length())),
        barriers_(k.shared(DType::u64, 2 * schedule.stages + 2)),
        consumer_(k.local_index() / 128 % schedule.consumers),
        cluster_(k.workgroup_index() / schedule.cluster),
        turns_(tiling.clusters() == tiling.count ? 1 : ceil_div(tiling.count - cluster_, tiling.stride)) {}

  void run() const {
    const Index first_producer = schedule_.consumers * 128;
    k_.when(equal(k_.local_index(), first_producer), [&] { set_up(); });
    schedule_.cluster > 1 ? cluster_barrier(k_) : k_.barrier();
    await_inputs(k_);
    k_.when(
        k_.local_index() < first_producer, [&] { consume(); },
        [&] {
          if (schedule_.trades_registers(sizes_.dtype)) release_registers(k_, 40);
          k_.when(equal(k_.local_index(), first_producer), [&] { produce(); });
        });
  }

 private:
  Mbarrier full(const Index& slot) const { return {barriers_, slot % schedule_.stages}; }
  Mbarrier empty(const Index& slot) const { return {barriers_, slot % schedule_.stages + schedule_.stages}; }
  Mbarrier may_start(const Index& consumer) const { return {barriers_, consumer + 2 * schedule_.stages}; }
  Index parity(const Index& slot) const { return slot / schedule_.stages % 2; }

  /// In elements.
  TilePlace origin(const Index& turn) const {
    const Index number = cluster_ + turn * tiling_.stride;
    const TilePlace tile = schedule_.keeps_b
                               ? TilePlace{0, number / tiling_.across, cluster_ % tiling_.across}
                               : place_tile(number, sizes_.batch, tiling_.down, tiling_.across, schedule_.n);
    return {tile.batch, (tile.m * schedule_.cluster + cluster_rank(k_)) * schedule_.m, tile.n * schedule_.n};
  }

  /// The engine is slow to make up lines that lie outside a tensor, so a tile that overhangs is computed further back.
  TilePlace moved_inside(const TilePlace& tile) const {
    const auto moved = [&](const Index& first, const Index& size, int length, int span) {
      const int run = std::max(run_length(sizes_.dtype), 8);
      return is_multiple(size, span) ? first : min(first / run, max(ceil_div(size, run) - length / run, 0)) * run;
    };
    return {tile.batch, moved(tile.m, sizes_.m, schedule_.m, schedule_.m * schedule_.cluster),
            moved(tile.n, sizes_.n, schedule_.n, schedule_.n)};
  }

  Index stage_of_b(const Index& slot, const Index& block) const {
    return schedule_.keeps_b ? block : slot % schedule_.stages;
  }

  void set_up() const {
    prefetch(a_.map());
    prefetch(b_.map());
    for (int stage = 0; stage < schedule_.stages; ++stage) {
      initialize(full(stage), 1);
      initialize(empty(stage), schedule_.sharers() * 4 * schedule_.cluster);
    }
    for (int consumer = 0; schedule_.alternate && consumer < 2; ++consumer) initialize(may_start(consumer), 4);
    async_fence(k_);
  }

  void produce() const {
    k_.loop(turns_, [&](const Index& turn) {
      const TilePlace tile = moved_inside(origin(turn));
      const int parts = schedule_.parts;
      const Index batch_of_b =
          problem_.pick ? problem_.pick(k_, tile.batch / parts) * parts + tile.batch % parts : tile.batch;
      k_.loop(blocks_, [&](const Index& block) {
        const Index slot = turn * blocks_ + block;
        wait(empty(slot), 1 - parity(slot));
        const Condition loads_b = !schedule_.keeps_b || equal(turn, 0);
        arrive_expecting(full(slot), a_.stage_bytes() + select(loads_b, b_.stage_bytes(), 0));
        a_.load(slot % schedule_.stages, tile.batch, tile.m, block, full(slot));
        k_.when(loads_b, [&] { b_.load(stage_of_b(slot, block), batch_of_b, tile.n, block, full(slot)); });
      });
    });
    // The workgroup must outlive the others' arrivals at its barriers.
    for (int i = 0; schedule_.cluster > 1 && i < schedule_.stages; ++i)
      wait(empty(turns_ * blocks_ + i), 1 - parity(turns_ * blocks_ + i));
  }

  void consume() const {
    if (schedule_.trades_registers(sizes_.dtype)) claim_registers(k_, 232);
    std::vector<Variable> sums(schedule_.blocks_per_consumer());
    for (Variable& sum : sums) sum = warpgroup_accumulator(k_, schedule_.n, staging_.dtype());
    k_.loop(
        schedule_.alternate ? (turns_ + 1 - consumer_) / 2 : turns_,
        [&](const Index& own_turn) {
          const Index turn = schedule_.alternate ? own_turn * 2 + consumer_ : own_turn;
          // Consumer 0 starts at once, since the phase before the first counts as complete.
          if (schedule_.alternate) wait(may_start(consumer_), (own_turn + 1 + consumer_) % 2);
          const std::vector<Value> totals = Schedule::promotes(sizes_.dtype)
                                                ? multiply_and_promote(sums, turn * blocks_)
                                                : multiply(sums, turn * blocks_);
          for (int block = 0; block < std::ssize(sums); ++block)
            finish(std::span(totals).subspan(block * schedule_.n / 2), first_row(block), origin(turn));
        },
        kernel::LoopHint::isolated);
  }

  Index first_row(int block) const {
    return (consumer_ % schedule_.sharers() * schedule_.blocks_per_consumer() + block) * Schedule::block_rows;
  }

  void start_block(const std::vector<Variable>& sums, const Index& slot, const Index& block,
                   const Condition& accumulates) const {
    wait(full(slot), parity(slot));
    warpgroup_fence(k_);
    for (int step = 0; step < 4; ++step) {
      for (int i = 0; i < std::ssize(sums); ++i) {
        warpgroup_mma(sums[i], a_.matrix(slot % schedule_.stages, first_row(i), step),
                      b_.matrix(stage_of_b(slot, block), 0, step), step > 0 || accumulates);
      }
    }
    warpgroup_commit(k_);
  }

  void pass_turn() const {
    if (schedule_.alternate) k_.when(equal(k_.lane_index(), 0), [&] { arrive(may_start(1 - consumer_)); });
  }

  std::vector<Value> elements_of(const std::vector<Variable>& sums) const {
    std::vector<Value> elements;
    for (const Variable& sum : sums) {
      const Value fragment = sum.get();
      for (int i = 0; i < schedule_.n / 2; ++i) elements.push_back(fragment[i]);
    }
    return elements;
  }

  std::vector<Value> multiply(const std::vector<Variable>& sums, const Index& first_slot) const {
    k_.loop(blocks_, [&](const Index& block) {
      start_block(sums, first_slot + block, block, block > 0);
      warpgroup_wait(k_, 1);
      release(first_slot + block + schedule_.stages - 1, block > 0);
    });
    pass_turn();
    warpgroup_wait(k_, 0, sums);
    release(first_slot + blocks_ + schedule_.stages - 1, true);
    return elements_of(sums);
  }

  std::vector<Value> multiply_and_promote(const std::vector<Variable>& sums, const Index& first_slot) const {
    std::vector<Variable> totals(schedule_.sums_per_lane());
    for (Variable& total : totals) total = k_.variable(k_.value(DType::f32, 0));
    k_.loop(blocks_, [&](const Index& block) {
      start_block(sums, first_slot + block, block, false);
      warpgroup_wait(k_, 0, sums);
      release(first_slot + block, true);
      const std::vector<Value> elements = elements_of(sums);
      for (size_t i = 0; i < totals.size(); ++i) totals[i].set(totals[i].get() + elements[i]);
    });
    pass_turn();
    std::vector<Value> values;
    for (const Variable& total : totals) values.push_back(total.get());
    return values;
  }

  /// Lane r tells rank r.
  void release(const Index& slot, const Condition& held) const {
    k_.when(held && k_.lane_index() < schedule_.cluster,
            [&] { schedule_.cluster > 1 ? arrive(empty(slot), k_.lane_index()) : arrive(empty(slot)); });
  }

  /// Where an element of a strip lies in the staging memory. The swizzle spreads both the fragments' writes and the
  /// reads of whole runs over all the banks.
  Index staged(const Index& row, const Index& column) const {
    const int width = schedule_.strip();
    const Index line = width == 64 ? column / 32 : row % 2;
    return row * width + ((column / 4) ^ (row % 4 * 2 + line)) * 4 + column % 4;
  }

  void stage_strip(std::span<const Value> sums, int strip, const Index& first_staged_row) const {
    const ir::Type type = ir::Type::fragment({.m = 16, .n = schedule_.strip()}, ir::FragmentRole::accumulator, 32);
    for (int i = 0; i < type.lanes; ++i) {
      const auto [row, column] = fragment_position(type, k_.lane_index(), i);
      staging_.store(staged(first_staged_row + row, column), sums[strip * type.lanes + i]);
    }
  }

  /// Passes the sums through shared memory, which leaves each lane with runs of 8 neighbours for the epilogue.
  void finish(std::span<const Value> sums, const Index& block_row, const TilePlace& tile) const {
    const Index own_row = block_row + k_.subgroup_index() % 4 * 16;
    const int runs_across = schedule_.strip() / 8;
    for (int strip = 0; strip < schedule_.n / schedule_.strip(); ++strip) {
      const Index first_staged_row = k_.subgroup_index() * 16;
      stage_strip(sums, strip, first_staged_row);
      k_.subgroup_barrier();
      for (int rows_done = 0; rows_done < 16; rows_done += 32 / runs_across) {
        const Index row = k_.lane_index() / runs_across + rows_done;
        for (int i = 0; i < 8; ++i) {
          const Index column = k_.lane_index() % runs_across * 8 + i;
          store(tile, own_row + row, strip * schedule_.strip() + column,
                staging_.load(staged(first_staged_row + row, column)));
        }
      }
      k_.subgroup_barrier();
    }
  }

  void store(const TilePlace& tile, const Index& row, const Index& column, const Value& value) const {
    const TilePlace moved = moved_inside(tile);
    const Index m = moved.m + row;
    const Index n = moved.n + column;
    const auto is_own = [](const Index& index, const Index& first, const Index& size, int span) {
      return is_multiple(size, span) ? true : index / 8 >= first / 8 && index < size;
    };
    problem_.store(
        k_, tile.batch, m, n, value,
        is_own(m, tile.m, sizes_.m, schedule_.m * schedule_.cluster) && is_own(n, tile.n, sizes_.n, schedule_.n));
  }

  const Builder& k_;
  const TensorProblem& problem_;
  const Sizes& sizes_;
  const Schedule& schedule_;
  const Tiling& tiling_;
  Index blocks_;
  Ring a_;
  Ring b_;
  Buffer staging_;
  Buffer barriers_;
  Index consumer_;
  Index cluster_;
  Index turns_;
};

/// `source`, with the parts of its depth counted as further batches.
TensorSource in_parts(TensorSource source, int parts, const Index& part_depth) {
  source.coordinates = [=, whole = source.coordinates](const Index& batch, const Index& outer, const Index& depth) {
    return whole(batch / parts, outer, batch % parts * part_depth + depth);
  };
  return source;
}

}  // namespace

void build_warpgroup(Recipe& recipe, const TensorProblem& problem, const Config& config) {
  Schedule schedule = Schedule::from(config);
  require(schedule.is_valid_for(problem.sizes), "the warpgroup configuration {} does not fit this product",
          runtime::describe(config));
  if (!problem.b.along_depth) {
    // Such a B comes in whole panels, which take more room.
    const auto padded = static_cast<int>(round_up(schedule.n, 64));
    schedule.stages = std::max(2, schedule.stages * (schedule.m + schedule.n) / (schedule.m + padded));
  }
  const int parts = schedule.parts;
  const Index part_depth =
      parts == 1 ? problem.sizes.k
                 : round_up(problem.sizes.k, Schedule::block_bytes / byte_width(problem.sizes.dtype)) / parts;
  add_parts(recipe, problem.sizes, problem.store, parts, part_depth, [&](const Sizes& sizes, const Store& store) {
    const TensorProblem part{sizes, in_parts(problem.a, parts, part_depth), in_parts(problem.b, parts, part_depth),
                             store, problem.pick};
    const Tiling tiling(sizes, schedule, recipe.capabilities().compute_units);
    recipe.kernel("gemm_warpgroup",
                  {.workgroups = tiling.clusters() * schedule.cluster,
                   .workgroup_size = schedule.invocations(sizes.dtype),
                   .cluster_size = schedule.cluster,
                   .resident_workgroups = schedule.resident},
                  [&](const Builder& k) { WarpgroupKernel(k, part, schedule, tiling).run(); });
  });
}

}  // namespace treadle::kernels::gemm
