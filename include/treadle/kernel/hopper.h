#pragma once

#include <optional>
#include <vector>

#include "treadle/kernel/matrix.h"

/// Clusters, the tensor copy engine and warpgroup products. These may change between releases.
namespace treadle::experimental {

using kernel::Buffer;
using kernel::Builder;
using kernel::Index;
using kernel::Value;
using kernel::Variable;

/// A strided tensor in a global buffer, and the box that one copy moves. Axes go from the innermost outwards. Elements
/// outside the tensor load as zero and are not stored.
struct TensorMapLayout {
  Index offset;
  std::vector<Index> sizes;
  std::vector<Index> strides;  ///< In elements. The first is 1; the others and `offset` are multiples of 16 bytes.
  std::vector<int> box;
  /// 0, 32, 64 or 128: the box's rows in shared memory are this long, and their 16-byte pieces are permuted by
  /// `address ^= (address >> 3) & (swizzle_bytes - 16)`.
  int swizzle_bytes = 0;

  /// For convolution: the axes are channels, space and batch, and `box` is {channels, pixels}. A copy takes pixels in
  /// order from its coordinates on, `step` apart, wrapping from `sizes + upper` to `lower` on each spatial axis.
  struct Window {
    int lower = 0;
    int upper = 0;
    int step = 1;
  };
  std::vector<Window> windows;
};

struct TensorMap {
  Value declaration;
};

/// A barrier in shared memory that counts arrivals and copied bytes. Its phases alternate in parity, starting at 0.
struct Mbarrier {
  Buffer memory;  ///< Of u64.
  Index index;
};

/// Follow with `async_fence` and a barrier.
TREADLE_API void initialize(const Mbarrier& barrier, int arrivals);
TREADLE_API void arrive(const Mbarrier& barrier);
TREADLE_API void arrive(const Mbarrier& barrier, const Index& cluster_rank);
/// Arrives, and makes the phase wait for `bytes` more.
TREADLE_API void arrive_expecting(const Mbarrier& barrier, const Index& bytes);
/// Waits until the latest phase of this parity is complete. Parity 1 passes at once on a new barrier.
TREADLE_API void wait(const Mbarrier& barrier, const Index& parity);

TREADLE_API TensorMap tensor_map(const Buffer& global, const TensorMapLayout& layout);
TREADLE_API void prefetch(const TensorMap& map);
/// With windows, `coordinates` ends with an offset for each spatial axis. A `multicast` mask names the cluster's ranks
/// that receive the box, each at the same place and on its own barrier.
TREADLE_API void tensor_load(const Buffer& shared, const Index& index, const TensorMap& map,
                             const std::vector<Index>& coordinates, const Mbarrier& barrier, int multicast = 0);
TREADLE_API void tensor_store(const Buffer& shared, const Index& index, const TensorMap& map,
                              const std::vector<Index>& coordinates);
TREADLE_API void tensor_store_commit(const Builder& k);
/// Waits until all but the newest `pending` groups of stores have read their shared memory.
TREADLE_API void tensor_store_wait(const Builder& k, int pending);
/// Makes this invocation's writes to shared memory visible to tensor copies and warpgroup products.
TREADLE_API void async_fence(const Builder& k);

/// A matrix in shared memory, in panels of 128-byte rows with the 128-byte swizzle, each aligned to 1,024 bytes.
struct SharedMatrix {
  Buffer memory;
  Index index;  ///< Of the first element, before the swizzle.
  /// False: a row runs along k, and there is one for each m or n. True (16-bit types only): a row runs along m or n,
  /// and there is one for each k.
  bool transposed = false;
  int panel_stride = 0;        ///< When transposed: the elements from one panel of 64 columns to the next.
  std::optional<DType> codes;  ///< Which 8-bit float a memory of uint8 holds: f8e4m3fn or f8e5m2.
};

/// A warpgroup is 128 invocations. It accumulates 64 x n, of which each subgroup holds 16 rows as one fragment.
/// Products of int8 take an accumulator of int32. Those of 8-bit floats keep only some 14 bits of their sums.
TREADLE_API Variable warpgroup_accumulator(const Builder& k, int n, DType dtype = DType::f32);
/// Precedes the first product after other code has touched an accumulator or an A fragment.
TREADLE_API void warpgroup_fence(const Builder& k);
/// Starts accumulator = a * b + (accumulate ? accumulator : 0), over 32 bytes of k.
TREADLE_API void warpgroup_mma(const Variable& accumulator, const SharedMatrix& a, const SharedMatrix& b,
                               const Value& accumulate);
TREADLE_API void warpgroup_mma(const Variable& accumulator, const Value& a_fragment, const SharedMatrix& b,
                               const Value& accumulate);
TREADLE_API void warpgroup_commit(const Builder& k);
/// Waits for all but the newest `pending` groups of products, after which `finished` may be read.
TREADLE_API void warpgroup_wait(const Builder& k, int pending, const std::vector<Variable>& finished = {});
/// Moves registers between warpgroups: `count` each for this one's invocations.
TREADLE_API void release_registers(const Builder& k, int count);
TREADLE_API void claim_registers(const Builder& k, int count);

/// A barrier among `invocations` of the workgroup, in whole subgroups. `number` is from 1 to 15.
TREADLE_API void partial_barrier(const Builder& k, const Index& number, int invocations);

/// A cluster is a run of neighbouring workgroups that can reach each other's shared memory.
TREADLE_API Index cluster_rank(const Builder& k);
TREADLE_API void cluster_barrier(const Builder& k);
TREADLE_API Value cluster_load(const Buffer& shared, const Index& index, const Index& rank, int lanes = 1);
TREADLE_API void cluster_store(const Buffer& shared, const Index& index, const Index& rank, const Value& value);
/// Stores 4, 8 or 16 bytes, and counts them on that rank's `barrier`.
TREADLE_API void cluster_store(const Buffer& shared, const Index& index, const Index& rank, const Value& value,
                               const Mbarrier& barrier);

/// What comes before this may overlap earlier launches, and must not touch global memory that they write or read.
TREADLE_API void await_inputs(const Builder& k);

}  // namespace treadle::experimental
