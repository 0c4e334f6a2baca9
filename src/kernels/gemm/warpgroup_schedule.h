#pragma once

#include "kernels/gemm/gemm.h"

namespace treadle::kernels::gemm {

/// The shape of a warpgroup kernel.
struct WarpgroupSchedule {
  static constexpr int block_rows = 64;
  static constexpr int block_bytes = 128;  ///< Of depth: one row of the swizzle.

  int m;
  int n;
  int consumers;  ///< Warpgroups that multiply.
  /// Consumers take whole tiles in turn, so that one's epilogue hides behind the other's products. Else they share a
  /// tile.
  bool alternate;
  int parts;     ///< Into which the depth is cut. It divides the number of blocks.
  int resident;  ///< Workgroups on a compute unit.
  int stages;

  static WarpgroupSchedule from(const Config& config);
  Config to_config() const;

  int sharers() const { return alternate ? 1 : consumers; }
  int blocks_per_consumer() const { return m / sharers() / block_rows; }
  int sums_per_lane() const { return blocks_per_consumer() * n / 2; }
  /// Whether the producer is a whole warpgroup, which it must be to hand its registers over.
  bool trades_registers() const { return consumers == 2 && sums_per_lane() > 64; }
  int invocations() const { return consumers * 128 + (trades_registers() ? 128 : 32); }

  /// The columns that pass through shared memory at a time on their way out.
  int strip() const { return n % 64 == 0 ? 64 : 32; }
  int staging_length() const { return consumers * block_rows * strip(); }
};

}  // namespace treadle::kernels::gemm
