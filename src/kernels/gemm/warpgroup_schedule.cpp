// Which warpgroup schedules exist, and a model of their time that ranks them.
#include "kernels/gemm/warpgroup_schedule.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels::gemm {
namespace {

using Schedule = WarpgroupSchedule;

struct Work {
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t blocks;  ///< Of depth.
  int units;
  bool has_one_b;  ///< Of known sizes.
  LineAlignments alignments;

  int64_t tiles(const Schedule& schedule) const {
    return batch * schedule.parts * round_up(ceil_div(m, schedule.m), schedule.cluster) * ceil_div(n, schedule.n);
  }
};

/// For the copy engine to move one line of a block.
double line_cycles(int alignment, double if_aligned) {
  return alignment >= 128 ? if_aligned : alignment == 64 ? 2.6 : alignment == 32 ? 3 : 5.3;
}

/// In cycles. The constants are fitted to timings of common layers and odd shapes on Hopper.
double estimated_time(const Schedule& schedule, const Work& work) {
  const auto rounds = static_cast<double>(ceil_div(work.tiles(schedule), work.units));
  const double area = schedule.m * schedule.n;
  // A block takes as long as its products, its loads, or a trip round the ring.
  const double products = area * (0.0335 + 0.13 / schedule.n) * (schedule.cluster > 1 ? 0.98 : 1);
  // Aligned lines of B come sooner where the columns of tiles repeat in fours.
  const int64_t columns = ceil_div(work.n, schedule.n);
  const double line_of_b = line_cycles(work.alignments.b, columns < 4 || columns % 4 == 0 ? 1.55 : 2.6);
  const double loads = schedule.m * line_cycles(work.alignments.a, 2.2) +
                       (schedule.keeps_b ? 0 : schedule.n * line_of_b / schedule.cluster);
  // The closer the two are, the worse one hides the other.
  const auto [shorter, longer] = std::minmax(products, loads);
  const double block = std::max(longer + 0.25 * shorter * (shorter / longer) * (shorter / longer), 240.0);
  const double main_loop = static_cast<double>(ceil_div(work.blocks, schedule.parts)) * block;
  const double epilogue = 600 + area * (schedule.sharers() == 1 ? 0.24 : 0.15);
  const double adding_parts = schedule.parts > 1 ? 2400 + area * static_cast<double>(work.tiles(schedule)) * 0.003 : 0;
  const bool overlaps = schedule.alternate || schedule.resident > 1;
  const double later_round =
      overlaps ? std::max(main_loop + epilogue * 0.15, (main_loop + epilogue) / 2) : main_loop + epilogue;
  // A ring holds only so many loads in flight, each of which takes this long to come from memory.
  constexpr double latency = 1600;
  const int64_t blocks_in_turn =
      ceil_div(work.blocks, schedule.parts) * ceil_div(work.tiles(schedule), int64_t{work.units} * schedule.resident);
  const double loading = static_cast<double>(blocks_in_turn) * latency / std::max(schedule.stages - 1, 1);
  return std::max(main_loop + (rounds - 1) * later_round, blocks_in_turn > schedule.stages ? loading : 0) + epilogue +
         adding_parts + (schedule.cluster > 1 ? 1000 : 0);
}

/// Gives `schedule` as many stages as fit and are of use. False if those are too few.
bool fit_stages(Schedule& schedule, const Work& work, const Capabilities& capabilities) {
  constexpr int reserved = 2048;
  const int64_t room = capabilities.max_shared_bytes / schedule.resident - reserved - schedule.staging_length() * 4;
  const int64_t rows = room / Schedule::block_bytes;
  const int64_t most =
      schedule.keeps_b ? (rows - work.blocks * schedule.n) / schedule.m : rows / (schedule.m + schedule.n);
  const int64_t useful =
      ceil_div(work.blocks, schedule.parts) * ceil_div(work.tiles(schedule), int64_t{work.units} * schedule.resident);
  schedule.stages = static_cast<int>(std::clamp<int64_t>(std::min(most, useful), 2, 12));
  return most >= 3;
}

std::vector<Schedule> tile_shapes() {
  std::vector<Schedule> shapes;
  for (const int n : {32, 64, 96, 128, 192, 256}) {
    shapes.push_back({64, n, 1, false, 1, n <= 128 ? 2 : 1});
    shapes.push_back({128, n, 2, false, 1, n <= 64 ? 2 : 1});
    if (n <= 128) shapes.push_back({64, n, 1, false, 1, 1});
    if (n <= 64) shapes.push_back({128, n, 2, false, 1, 1});
    shapes.push_back({n <= 64 ? 128 : 64, n, 2, true, 1, 1});
    if (n <= 128) shapes.push_back({256, n, 2, false, 1, 1});
  }
  return shapes;
}

/// `schedule`, and those of its forms that load less of B.
std::vector<Schedule> ways_to_load(const Schedule& schedule, const Work& work) {
  std::vector<Schedule> ways{schedule};
  if (schedule.parts > 1) return ways;
  const int smallest = work.alignments.b < 128 && !schedule.alternate ? 64 : 128;
  if (schedule.resident == 1 && std::min(schedule.m, schedule.n) >= smallest && work.m > schedule.m)
    ways.emplace_back(schedule).cluster = 2;
  const int64_t workgroups = int64_t{work.units} * schedule.resident;
  const int64_t columns = ceil_div(work.n, schedule.n);
  if (work.has_one_b && schedule.n % 64 == 0 && workgroups % columns == 0 && work.tiles(schedule) > workgroups)
    ways.emplace_back(schedule).keeps_b = true;
  return ways;
}

}  // namespace

Schedule Schedule::from(const Config& config) {
  return {config.at("m"),           config.at("n"),        config.at("consumers"), config.at("alternate") != 0,
          config.at("parts"),       config.at("resident"), config.at("stages"),    config.at("cluster"),
          config.at("keeps_b") != 0};
}

Config Schedule::to_config() const {
  return {{"m", m},
          {"n", n},
          {"consumers", consumers},
          {"alternate", alternate ? 1 : 0},
          {"parts", parts},
          {"resident", resident},
          {"stages", stages},
          {"cluster", cluster},
          {"keeps_b", keeps_b ? 1 : 0}};
}

bool Schedule::is_valid_for(const Sizes& sizes) const {
  if (std::min({m, n, consumers, parts, resident, cluster}) < 1 || std::max(consumers, cluster) > 2) return false;
  const bool covers_tile = m % (block_rows * sharers()) == 0 && n % 32 == 0 && std::max(m, n) <= 256;
  const bool can_keep_b = sizes.batch == 1 && parts == 1 && cluster == 1 && sizes.k.constant();
  return covers_tile && stages >= 2 && (!alternate || consumers == 2) && (!keeps_b || can_keep_b) &&
         is_multiple(ceil_div(sizes.k * byte_width(sizes.dtype), block_bytes), parts);
}

bool has_warpgroup_product(const Sizes& sizes, const Capabilities& capabilities) {
  using enum DType;
  const DType dtype = sizes.dtype;
  const bool is_rounded = dtype == f32 || dtype == f8e4m3fn || dtype == f8e5m2;
  const bool takes_type = dtype == f16 || dtype == bf16 || dtype == i8 || (is_rounded && sizes.tf32);
  return takes_type && capabilities.warpgroup_mma && capabilities.tensor_copy;
}

std::vector<Config> warpgroup_configurations(const Sizes& sizes, const LineAlignments& alignments,
                                             const Capabilities& capabilities, sym::Hints& hints) {
  const int64_t blocks = ceil_div(hints.bucket(sizes.k) * byte_width(sizes.dtype), Schedule::block_bytes);
  const Work work{hints.bucket(sizes.batch),
                  hints.bucket(sizes.m),
                  hints.bucket(sizes.n),
                  blocks,
                  capabilities.compute_units,
                  sizes.batch == 1 && sizes.n.constant() && sizes.k.constant(),
                  alignments};

  std::vector<Schedule> schedules;
  // Parts are whole numbers of blocks, which only a known depth can promise.
  const int most_parts = sizes.k.constant() ? static_cast<int>(std::clamp<int64_t>(blocks / 3, 1, 16)) : 1;
  for (Schedule schedule : tile_shapes()) {
    if (schedule.m >= std::max<int64_t>(2 * work.m, 128) || schedule.n >= std::max<int64_t>(2 * work.n, 64)) continue;
    if (schedule.sum_registers(sizes.dtype) > (schedule.resident > 1 ? 128 / schedule.consumers : 192)) continue;
    // Taking turns needs a second tile, and enough products to hide an epilogue behind.
    if (schedule.alternate && (work.tiles(schedule) <= work.units || blocks * 20 < schedule.n)) continue;
    for (; schedule.parts <= most_parts; ++schedule.parts) {
      if (schedule.parts > 1 && work.tiles(schedule) > work.units) break;
      for (Schedule way : ways_to_load(schedule, work)) {
        if (blocks % way.parts == 0 && fit_stages(way, work, capabilities)) schedules.push_back(way);
      }
    }
  }
  std::ranges::stable_sort(schedules, {}, [&](const Schedule& schedule) { return estimated_time(schedule, work); });
  std::vector<Config> space;
  for (const Schedule& schedule : schedules) space.push_back(schedule.to_config());
  return space;
}

}  // namespace treadle::kernels::gemm
