// A persistent kernel. One producer keeps a ring of shared-memory stages full by tensor copies, and consumer warpgroups
// multiply from it. Each stage has a barrier that says it is full, and one that says it is empty again.
#include "base/math.h"
#include "kernels/gemm/warpgroup_schedule.h"

namespace treadle::kernels::gemm {
namespace {

using namespace experimental;
using Schedule = WarpgroupSchedule;

/// One operand's part of the ring.
class Ring {
 public:
  Ring(const Builder& k, const TensorSource& source, int outer, int stages)
      : source_(source),
        depth_(Schedule::block_bytes / byte_width(source.memory.dtype)),
        outer_(outer),
        box_outer_(source.along_depth ? outer : depth_),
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
      tensor_load(memory_, stage * stage_length() + outer * depth_, map_,
                  source_.coordinates(batch, first_outer + outer, block * depth_), full);
    }
  }

  /// The operand of product `step`, of the four that a stage holds.
  SharedMatrix matrix(const Index& stage, const Index& outer, int step) const {
    const int depth = step * depth_ / 4;
    return {memory_, stage * stage_length() + outer * depth_ + (source_.along_depth ? depth : depth * depth_),
            !source_.along_depth, depth_ * depth_};
  }

 private:
  int stage_length() const { return static_cast<int>(round_up(outer_, box_outer_)) * depth_; }

  const TensorSource& source_;
  int depth_;
  int outer_;
  int box_outer_;
  Buffer memory_;
  TensorMap map_;
};

/// The workgroups' share of the output.
struct Tiling {
  Index down;
  Index across;
  Index count;
  int stride;  ///< From one of a workgroup's tiles to its next.

  Tiling(const Sizes& sizes, const Schedule& schedule, int compute_units)
      : down(ceil_div(sizes.m, schedule.m)),
        across(ceil_div(sizes.n, schedule.n)),
        count(sizes.batch * down * across),
        stride(compute_units * schedule.resident) {}

  Index workgroups() const { return min(count, stride); }
};

class WarpgroupKernel {
 public:
  WarpgroupKernel(const Builder& k, const TensorProblem& problem, const Schedule& schedule, const Tiling& tiling)
      : k_(k),
        problem_(problem),
        sizes_(problem.sizes),
        schedule_(schedule),
        tiling_(tiling),
        a_(k, problem.a, schedule.m, schedule.stages),
        b_(k, problem.b, schedule.n, schedule.stages),
        staging_(k.shared(DType::f32, schedule.staging_length())),
        barriers_(k.shared(DType::u64, 2 * schedule.stages + 2)),
        consumer_(k.local_index() / 128 % schedule.consumers),
        blocks_(ceil_div(sizes_.k * byte_width(sizes_.dtype), Schedule::block_bytes)),
        turns_(tiling.workgroups() == tiling.count ? 1 : ceil_div(tiling.count - k.workgroup_index(), tiling.stride)) {}

  void run() const {
    const Index first_producer = schedule_.consumers * 128;
    k_.when(equal(k_.local_index(), first_producer), [&] { set_up(); });
    k_.barrier();
    await_inputs(k_);
    k_.when(
        k_.local_index() < first_producer, [&] { consume(); },
        [&] {
          if (schedule_.trades_registers()) release_registers(k_, 40);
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
    const TilePlace tile = place_tile(k_.workgroup_index() + turn * tiling_.stride, sizes_.batch, tiling_.down,
                                      tiling_.across, schedule_.n);
    return {tile.batch, tile.m * schedule_.m, tile.n * schedule_.n};
  }

  void set_up() const {
    prefetch(a_.map());
    prefetch(b_.map());
    for (int stage = 0; stage < schedule_.stages; ++stage) {
      initialize(full(stage), 1);
      initialize(empty(stage), schedule_.sharers() * 4);
    }
    for (int consumer = 0; schedule_.alternate && consumer < 2; ++consumer) initialize(may_start(consumer), 4);
    async_fence(k_);
  }

  void produce() const {
    k_.loop(turns_, [&](const Index& turn) {
      const TilePlace tile = origin(turn);
      k_.loop(blocks_, [&](const Index& block) {
        const Index slot = turn * blocks_ + block;
        wait(empty(slot), 1 - parity(slot));
        arrive_expecting(full(slot), a_.stage_bytes() + b_.stage_bytes());
        a_.load(slot % schedule_.stages, tile.batch, tile.m, block, full(slot));
        b_.load(slot % schedule_.stages, tile.batch, tile.n, block, full(slot));
      });
    });
  }

  void consume() const {
    if (schedule_.trades_registers()) claim_registers(k_, 232);
    std::vector<Variable> sums(schedule_.blocks_per_consumer());
    for (Variable& sum : sums) sum = warpgroup_accumulator(k_, schedule_.n);
    k_.loop(
        schedule_.alternate ? (turns_ + 1 - consumer_) / 2 : turns_,
        [&](const Index& own_turn) {
          const Index turn = schedule_.alternate ? own_turn * 2 + consumer_ : own_turn;
          // Consumer 0 starts at once, since the phase before the first counts as complete.
          if (schedule_.alternate) wait(may_start(consumer_), (own_turn + 1 + consumer_) % 2);
          multiply(sums, turn * blocks_);
          for (int block = 0; block < std::ssize(sums); ++block)
            finish(sums[block].get(), first_row(block), origin(turn));
        },
        kernel::LoopHint::isolated);
  }

  Index first_row(int block) const {
    return (consumer_ % schedule_.sharers() * schedule_.blocks_per_consumer() + block) * Schedule::block_rows;
  }

  void multiply(const std::vector<Variable>& sums, const Index& first_slot) const {
    k_.loop(blocks_, [&](const Index& block) {
      const Index slot = first_slot + block;
      const Index stage = slot % schedule_.stages;
      wait(full(slot), parity(slot));
      warpgroup_fence(k_);
      for (int step = 0; step < 4; ++step) {
        for (int i = 0; i < std::ssize(sums); ++i)
          warpgroup_mma(sums[i], a_.matrix(stage, first_row(i), step), b_.matrix(stage, 0, step),
                        step > 0 || block > 0);
      }
      warpgroup_commit(k_);
      warpgroup_wait(k_, 1);
      release(slot + schedule_.stages - 1, block > 0);
    });
    if (schedule_.alternate) k_.when(equal(k_.lane_index(), 0), [&] { arrive(may_start(1 - consumer_)); });
    warpgroup_wait(k_, 0, sums);
    release(first_slot + blocks_ + schedule_.stages - 1, true);
  }

  void release(const Index& slot, const Condition& held) const {
    k_.when(held && equal(k_.lane_index(), 0), [&] { arrive(empty(slot)); });
  }

  /// Where an element of a strip lies in the staging memory. The swizzle spreads both the fragments' writes and the
  /// reads of whole runs over all the banks.
  Index staged(const Index& row, const Index& column) const {
    const int width = schedule_.strip();
    const Index line = width == 64 ? column / 32 : row % 2;
    return row * width + ((column / 4) ^ (row % 4 * 2 + line)) * 4 + column % 4;
  }

  void stage_strip(const Value& sums, int strip, const Index& first_staged_row) const {
    const ir::Type type = ir::Type::fragment({.m = 16, .n = schedule_.strip()}, ir::FragmentRole::accumulator, 32);
    for (int i = 0; i < type.lanes; ++i) {
      const auto [row, column] = fragment_position(type, k_.lane_index(), i);
      staging_.store(staged(first_staged_row + row, column), sums[strip * type.lanes + i]);
    }
  }

  /// Passes the sums through shared memory, which leaves each lane with runs of 8 neighbours for the epilogue.
  void finish(const Value& sums, const Index& block_row, const TilePlace& tile) const {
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
    const Index m = tile.m + row;
    const Index n = tile.n + column;
    problem_.store(k_, tile.batch, m, n, value,
                   in_tiled_range(m, sizes_.m, schedule_.m) && in_tiled_range(n, sizes_.n, schedule_.n));
  }

  const Builder& k_;
  const TensorProblem& problem_;
  const Sizes& sizes_;
  const Schedule& schedule_;
  const Tiling& tiling_;
  Ring a_;
  Ring b_;
  Buffer staging_;
  Buffer barriers_;
  Index consumer_;
  Index blocks_;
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
                             store};
    const Tiling tiling(sizes, schedule, recipe.capabilities().compute_units);
    recipe.kernel("gemm_warpgroup",
                  {.workgroups = tiling.workgroups(),
                   .workgroup_size = schedule.invocations(),
                   .resident_workgroups = schedule.resident},
                  [&](const Builder& k) { WarpgroupKernel(k, part, schedule, tiling).run(); });
  });
}

}  // namespace treadle::kernels::gemm
