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
  /// Each of `sharers` workgroups loads a slice of the tile for all of them.
  Ring(const Builder& k, const TensorSource& source, int outer, int stages, int sharers)
      : k_(k),
        source_(source),
        depth_(Schedule::block_bytes / byte_width(source.memory.dtype)),
        outer_(outer),
        box_outer_(source.along_depth ? outer / sharers : depth_),
        sharers_(source.along_depth ? sharers : 1),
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
    const auto load_box = [&](const Index& outer, int multicast) {
      tensor_load(memory_, stage * stage_length() + outer * depth_, map_,
                  source_.coordinates(batch, first_outer + outer, block * depth_), full, multicast);
    };
    if (sharers_ > 1) return load_box(cluster_rank(k_) * box_outer_, (1 << sharers_) - 1);
    for (int outer = 0; outer < outer_; outer += box_outer_) load_box(outer, 0);
  }

  /// The operand of product `step`, of the four that a stage holds.
  SharedMatrix matrix(const Index& stage, const Index& outer, int step) const {
    const int depth = step * depth_ / 4;
    return {memory_, stage * stage_length() + outer * depth_ + (source_.along_depth ? depth : depth * depth_),
            !source_.along_depth, depth_ * depth_};
  }

 private:
  int stage_length() const { return static_cast<int>(round_up(outer_, box_outer_)) * depth_; }

  const Builder& k_;
  const TensorSource& source_;
  int depth_;
  int outer_;
  int box_outer_;
  int sharers_;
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
      : down(ceil_div(sizes.m, schedule.m * schedule.multicast)),
        across(ceil_div(sizes.n, schedule.n)),
        count(sizes.batch * down * across),
        stride(std::max(1, compute_units * schedule.resident / schedule.multicast)) {}

  Index clusters(const Schedule& schedule) const { return schedule.parts > 1 ? count : min(count, stride); }
};

class WarpgroupKernel {
 public:
  WarpgroupKernel(const Builder& k, const TensorProblem& problem, const Schedule& schedule, const Tiling& tiling)
      : k_(k),
        problem_(problem),
        sizes_(problem.sizes),
        schedule_(schedule),
        tiling_(tiling),
        a_(k, problem.a, schedule.m, schedule.stages, 1),
        b_(k, problem.b, schedule.n, schedule.stages, schedule.multicast),
        staging_(k.shared(DType::f32, schedule.staging_length())),
        barriers_(k.shared(DType::u64, 2 * schedule.stages + 2)),
        cluster_(k.workgroup_index() / schedule.cluster_size()),
        consumer_(k.local_index() / 128 % schedule.consumers) {
    const Index all_blocks = ceil_div(sizes_.k * byte_width(sizes_.dtype), Schedule::block_bytes);
    const Index part = schedule.parts > 1 ? cluster_rank(k) : 0;
    first_block_ = all_blocks * part / schedule.parts;
    blocks_ = is_multiple(all_blocks, schedule.parts) ? all_blocks / schedule.parts
                                                      : all_blocks * (part + 1) / schedule.parts - first_block_;
    turns_ = tiling.clusters(schedule) == tiling.count ? 1 : ceil_div(tiling.count - cluster_, tiling.stride);
  }

  void run() const {
    const Index first_producer = schedule_.consumers * 128;
    k_.when(equal(k_.local_index(), first_producer), [&] { set_up(); });
    if (schedule_.multicast > 1) {
      cluster_barrier(k_);
    } else {
      k_.barrier();
    }
    await_inputs(k_);
    k_.when(
        k_.local_index() < first_producer, [&] { consume(); },
        [&] {
          if (schedule_.trades_registers()) release_registers(k_, 40);
          k_.when(equal(k_.local_index(), first_producer), [&] { produce(); });
        });
    if (schedule_.parts > 1) add_parts();
    // No workgroup may leave while another can still reach into it.
    if (schedule_.cluster_size() > 1) cluster_barrier(k_);
  }

 private:
  Mbarrier full(const Index& slot) const { return {barriers_, slot % schedule_.stages}; }
  Mbarrier empty(const Index& slot) const { return {barriers_, slot % schedule_.stages + schedule_.stages}; }
  Mbarrier may_start(const Index& consumer) const { return {barriers_, consumer + 2 * schedule_.stages}; }
  Index parity(const Index& slot) const { return slot / schedule_.stages % 2; }

  /// In elements.
  TilePlace origin(const Index& turn) const {
    const TilePlace tile =
        place_tile(cluster_ + turn * tiling_.stride, sizes_.batch, tiling_.down, tiling_.across, schedule_.n);
    return {tile.batch, (tile.m * schedule_.multicast + cluster_rank(k_) % schedule_.multicast) * schedule_.m,
            tile.n * schedule_.n};
  }

  void set_up() const {
    prefetch(a_.map());
    prefetch(b_.map());
    for (int stage = 0; stage < schedule_.stages; ++stage) {
      initialize(full(stage), 1);
      initialize(empty(stage), schedule_.sharers() * 4 * schedule_.multicast);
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
        a_.load(slot % schedule_.stages, tile.batch, tile.m, first_block_ + block, full(slot));
        b_.load(slot % schedule_.stages, tile.batch, tile.n, first_block_ + block, full(slot));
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
    k_.when(held && k_.lane_index() < schedule_.multicast, [&] {
      if (schedule_.multicast > 1) return arrive(empty(slot), k_.lane_index());
      arrive(empty(slot));
    });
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
      if (schedule_.parts > 1) {
        stage_strip(sums, strip, strip * schedule_.m + own_row);
        continue;
      }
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

  /// Each workgroup of the cluster adds up a share of the tile's rows from all of them, in order of rank.
  void add_parts() const {
    cluster_barrier(k_);
    const int rows = schedule_.m / schedule_.parts;
    const int runs_across = schedule_.n / 4;
    const int workers = schedule_.consumers * 128;
    for (int first = 0; first < rows * runs_across; first += workers) {
      const Index run = k_.local_index() + first;
      k_.when(k_.local_index() < std::min(workers, rows * runs_across - first), [&] {
        const Index row = cluster_rank(k_) * rows + run / runs_across;
        const Index column = run % runs_across * 4;
        const Index place = staged(column / schedule_.strip() * schedule_.m + row, column % schedule_.strip());
        std::vector<Value> parts(schedule_.parts);
        for (int rank = 0; rank < schedule_.parts; ++rank) parts[rank] = cluster_load(staging_, place, rank, 4);
        for (int i = 0; i < 4; ++i) {
          Value total = parts[0][i];
          for (int rank = 1; rank < schedule_.parts; ++rank) total = total + parts[rank][i];
          store(origin(0), row, column + i, total);
        }
      });
    }
  }

  void store(const TilePlace& tile, const Index& row, const Index& column, const Value& value) const {
    const Index m = tile.m + row;
    const Index n = tile.n + column;
    problem_.store(
        k_, tile.batch, m, n, value,
        in_tiled_range(m, sizes_.m, schedule_.m * schedule_.multicast) && in_tiled_range(n, sizes_.n, schedule_.n));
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
  Index cluster_;
  Index consumer_;
  Index first_block_;
  Index blocks_;
  Index turns_;
};

}  // namespace

void build_warpgroup(Recipe& recipe, const TensorProblem& problem, const Config& config) {
  Schedule schedule = Schedule::from(config);
  if (!problem.b.along_depth) {
    // Such a B comes in whole panels, and is not shared.
    schedule.multicast = 1;
    const auto padded = static_cast<int>(round_up(schedule.n, 64));
    schedule.stages = std::max(2, schedule.stages * (schedule.m + schedule.n) / (schedule.m + padded));
  }
  const Tiling tiling(problem.sizes, schedule, recipe.capabilities().compute_units);
  const ir::LaunchShape launch{tiling.clusters(schedule) * schedule.cluster_size(), schedule.invocations(),
                               schedule.cluster_size(), schedule.resident};
  recipe.kernel("gemm_warpgroup", launch,
                [&](const Builder& k) { WarpgroupKernel(k, problem, schedule, tiling).run(); });
}

}  // namespace treadle::kernels::gemm
