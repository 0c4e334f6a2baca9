#pragma once

#include <cstdint>
#include <vector>

#include "treadle/dtype.h"
#include "treadle/kernel/matrix.h"

namespace treadle::ir {

/// What kernels may ask of a device. They never ask who made it. The defaults are WebGPU's guaranteed minimum.
struct Capabilities {
  int compute_units = 16;  ///< Multiprocessors or threads; an estimate where the driver gives none.
  int max_workgroup_size = 256;
  int64_t max_shared_bytes = 16384;
  int max_buffers = 8;  ///< Global buffers in one kernel.
  int64_t max_buffer_bytes = int64_t{128} << 20;
  int max_vector_bytes = 16;  ///< Of one load or store; 0 where merging accesses gains nothing.

  /// Invocations `w * n` to `w * n + w - 1` form a subgroup of this width w. 0 if there are no subgroup operations.
  int subgroup_width = 0;

  bool float64 = false;
  bool multiply_high = false;  ///< The upper half of an integer product is one instruction.
  bool float_atomics = false;

  /// The invocations of a workgroup are the lanes of SIMD loops on one thread. Kernels should then use wide workgroups
  /// whose neighbouring invocations touch neighbouring elements, and need no tiling through shared memory.
  bool simd_loops = false;

  /// Compiling takes time in the square of a kernel's loads and stores, as on software rasterisers. Kernels should
  /// then keep tiles small and loops rolled.
  bool slow_compiler = false;

  /// A cooperative launch of up to `compute_units` workgroups runs them all at once, so they may wait for each other.
  bool forward_progress = false;
  int max_cluster_size = 1;

  std::vector<kernel::MatrixShape> matrix_shapes;
  /// Fragments are spread over lanes as `fragment_position` says, so their elements can be read and set.
  bool known_fragment_layout = false;

  bool async_copy = false;     ///< `copy_async` really overlaps; elsewhere it is a load and a store.
  bool tensor_copy = false;    ///< Tensor maps and mbarriers.
  bool warpgroup_mma = false;  ///< Also `set_registers`.
};

}  // namespace treadle::ir
