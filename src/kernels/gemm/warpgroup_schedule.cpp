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
    return batch * round_up(ceil_div(m, schedule.m), schedule.multicast) * ceil_div(n, schedule.n);
  }
};

/// In cycles.
double estimated_time(const Schedule& schedule, const Work& work) {
  constexpr double bytes_per_cycle = 48;
  const auto rounds = static_cast<double>(ceil_div(work.tiles(schedule) * schedule.parts, work.units));
  const double multiplying = schedule.m / 64.0 * 4 * std::max(schedule.n / 2.0, 16 + schedule.n / 4.0);
  const double loading =
      (schedule.m + static_cast<double>(schedule.n) / schedule.multicast) * Schedule::block_bytes / bytes_per_cycle;
  const double main_loop = static_cast<double>(ceil_div(work.blocks, schedule.parts)) * std::max(multiplying, loading);
  const double epilogue = 400 + schedule.m * schedule.n / 8.0 / schedule.parts * (schedule.sharers() == 1 ? 1.5 : 1);
  const double joining = schedule.cluster_size() > 1 ? 1200 : 0;
  if (!schedule.alternate && schedule.resident == 1) return rounds * (main_loop + epilogue) + joining;
  return main_loop + epilogue + (rounds - 1) * std::max(main_loop, (main_loop + epilogue) / 2) + joining;
}

/// Gives `schedule` as many stages as fit and are of use. False if those are too few.
bool fit_stages(Schedule& schedule, const Work& work, const Capabilities& capabilities) {
  constexpr int reserved = 2048;
  const int64_t room = capabilities.max_shared_bytes / schedule.resident - reserved - schedule.staging_length() * 4;
  const int64_t most = room / (int64_t{schedule.m + schedule.n} * Schedule::block_bytes);
  const int64_t useful =
      ceil_div(work.blocks, schedule.parts) * ceil_div(work.tiles(schedule), int64_t{work.units} * schedule.resident);
  schedule.stages = static_cast<int>(std::clamp<int64_t>(std::min(most, useful), 2, 8));
  return most >= 3;
}

std::vector<Schedule> tile_shapes() {
  std::vector<Schedule> shapes;
  for (const int n : {32, 64, 96, 128, 192, 256}) {
    shapes.push_back({64, n, 1, false, 1, 1, n <= 128 ? 2 : 1});
    shapes.push_back({128, n, 2, false, 1, 1, n <= 64 ? 2 : 1});
    if (n <= 128) shapes.push_back({128, n, 2, true, 1, 1, 1});
    if (n >= 128) shapes.push_back({64, n, 2, true, 1, 1, 1});
    if (n <= 128) shapes.push_back({256, n, 2, false, 1, 1, 1});
  }
  return shapes;
}

}  // namespace

Schedule Schedule::from(const Config& config) {
  return {config.at("m"),         config.at("n"),     config.at("consumers"), config.at("alternate") != 0,
          config.at("multicast"), config.at("parts"), config.at("resident"),  config.at("stages")};
}

Config Schedule::to_config() const {
  return {{"m", m},
          {"n", n},
          {"consumers", consumers},
          {"alternate", alternate ? 1 : 0},
          {"multicast", multicast},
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
  const auto consider = [&](Schedule schedule) {
    if (schedule.cluster_size() <= capabilities.max_cluster_size && fit_stages(schedule, work, capabilities))
      schedules.push_back(schedule);
  };
  for (const Schedule& shape : tile_shapes()) {
    const int64_t tiles = work.tiles(shape);
    if (shape.m >= std::max<int64_t>(2 * work.m, 128) || shape.n >= std::max<int64_t>(2 * work.n, 64) ||
        (shape.alternate && tiles <= work.units))
      continue;
    consider(shape);
    Schedule other = shape;
    other.multicast = 2;
    if (tiles >= work.units && work.m >= 2 * shape.m && shape.n >= 128 && shape.resident == 1) consider(other);
    other = shape;
    // Every part must have a block of depth, which only a known depth can promise.
    for (other.parts = 2; other.parts <= 8 && sizes.k.constant() && shape.m * shape.n <= 128 * 128 && !shape.alternate;
         other.parts *= 2) {
      if (tiles * other.parts <= int64_t{work.units} * shape.resident && blocks >= 2 * other.parts) consider(other);
    }
  }
  std::ranges::stable_sort(schedules, {}, [&](const Schedule& schedule) { return estimated_time(schedule, work); });
  std::vector<Config> space;
  for (const Schedule& schedule : schedules) space.push_back(schedule.to_config());
  return space;
}

}  // namespace treadle::kernels::gemm
