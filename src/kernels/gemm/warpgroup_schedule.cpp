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

  int64_t tiles(const Schedule& schedule) const {
    return batch * schedule.parts * ceil_div(m, schedule.m) * ceil_div(n, schedule.n);
  }
};

/// In cycles. The constants are fitted to timings of common layers on an H100.
double estimated_time(const Schedule& schedule, const Work& work) {
  const auto rounds = static_cast<double>(ceil_div(work.tiles(schedule), work.units));
  const double area = schedule.m * schedule.n;
  // A block takes as long as its products, its loads, or a trip round the ring.
  const double block = std::max({area * 0.0345, (schedule.m + schedule.n) * 2.2, 240.0});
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
         adding_parts;
}

/// Gives `schedule` as many stages as fit and are of use. False if those are too few.
bool fit_stages(Schedule& schedule, const Work& work, const Capabilities& capabilities) {
  constexpr int reserved = 2048;
  const int64_t room = capabilities.max_shared_bytes / schedule.resident - reserved - schedule.staging_length() * 4;
  const int64_t most = room / (int64_t{schedule.m + schedule.n} * Schedule::block_bytes);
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

}  // namespace

Schedule Schedule::from(const Config& config) {
  return {config.at("m"),     config.at("n"),        config.at("consumers"), config.at("alternate") != 0,
          config.at("parts"), config.at("resident"), config.at("stages")};
}

Config Schedule::to_config() const {
  return {{"m", m},
          {"n", n},
          {"consumers", consumers},
          {"alternate", alternate ? 1 : 0},
          {"parts", parts},
          {"resident", resident},
          {"stages", stages}};
}

bool has_warpgroup_product(const Sizes& sizes, const Capabilities& capabilities) {
  const bool takes_type =
      sizes.dtype == DType::f16 || sizes.dtype == DType::bf16 || (sizes.dtype == DType::f32 && sizes.tf32);
  return takes_type && capabilities.warpgroup_mma && capabilities.tensor_copy;
}

std::vector<Config> warpgroup_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints) {
  const int64_t blocks = ceil_div(hints.bucket(sizes.k) * byte_width(sizes.dtype), Schedule::block_bytes);
  const Work work{hints.bucket(sizes.batch), hints.bucket(sizes.m), hints.bucket(sizes.n), blocks,
                  capabilities.compute_units};

  std::vector<Schedule> schedules;
  // Parts are whole numbers of blocks, which only a known depth can promise.
  const int most_parts = sizes.k.constant() ? static_cast<int>(std::clamp<int64_t>(blocks / 3, 1, 16)) : 1;
  for (Schedule schedule : tile_shapes()) {
    if (schedule.m >= std::max<int64_t>(2 * work.m, 128) || schedule.n >= std::max<int64_t>(2 * work.n, 64)) continue;
    // Taking turns needs a second tile, and enough products to hide an epilogue behind.
    if (schedule.alternate && (work.tiles(schedule) <= work.units || blocks * 20 < schedule.n)) continue;
    for (; schedule.parts <= most_parts; ++schedule.parts) {
      if (schedule.parts > 1 && work.tiles(schedule) > work.units) break;
      if (blocks % schedule.parts == 0 && fit_stages(schedule, work, capabilities)) schedules.push_back(schedule);
    }
  }
  std::ranges::stable_sort(schedules, {}, [&](const Schedule& schedule) { return estimated_time(schedule, work); });
  std::vector<Config> space;
  for (const Schedule& schedule : schedules) space.push_back(schedule.to_config());
  return space;
}

}  // namespace treadle::kernels::gemm
