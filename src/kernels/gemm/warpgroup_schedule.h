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
  int cluster = 1;       ///< Workgroups whose tiles lie one above the other, and who each load a part of B for all.
  bool keeps_b = false;  ///< A workgroup stays in one column of tiles, and loads its part of B only once.

  static WarpgroupSchedule from(const Config& config);
  Config to_config() const;
  bool is_valid_for(const Sizes& sizes) const;

  int sharers() const { return alternate ? 1 : consumers; }
  int blocks_per_consumer() const { return m / sharers() / block_rows; }
  int sums_per_lane() const { return blocks_per_consumer() * n / 2; }
  /// The matrix units keep few bits of a sum of 8-bit floats, so each block's is added to a second, whole one.
  static bool promotes(DType dtype) { return is_float(dtype) && bit_width(dtype) == 8; }
  int sum_registers(DType dtype) const { return sums_per_lane() * (promotes(dtype) ? 2 : 1); }
  /// Whether the producer is a whole warpgroup, which it must be to hand its registers over.
  bool trades_registers(DType dtype) const { return consumers == 2 && sum_registers(dtype) > 64; }
  int invocations(DType dtype) const { return consumers * 128 + (trades_registers(dtype) ? 128 : 32); }

  /// The columns that pass through shared memory at a time on their way out.
  int strip() const { return n % 64 == 0 ? 64 : 32; }
  int staging_length() const { return consumers * block_rows * strip(); }
};

}  // namespace treadle::kernels::gemm
