#pragma once

#include "kernels/reduce/reduce.h"
#include "kernels/tuple.h"

namespace treadle::kernels {

/// An associative way to combine tuples of 32- or 64-bit numbers, and the tuple that changes nothing.
struct Monoid {
  std::vector<DType> dtypes;
  std::function<Tuple(const Builder& k)> identity;
  std::function<Tuple(const Tuple& earlier, const Tuple& later)> combine;
  bool commutes = false;

  int bytes() const;
};

/// `reducer`, on each of `count` numbers.
Monoid monoid_of(Reducer reducer, DType dtype, int count = 1);
/// Its tuples end in a uint32 that is 1 where a segment starts, which hides whatever came before.
Monoid segmented(const Monoid& monoid);

struct Prefix {
  Tuple before;  ///< Of the invocations before this one.
  Tuple total;
};

/// Scans across each aligned run of `team` neighbouring invocations. Each aligned run of `alike` must hold one value,
/// which counts once. Both are powers of two. Beyond a subgroup, every invocation of the workgroup must call it, and a
/// loop needs a barrier between its calls.
Prefix scan_across(const Builder& k, const Monoid& monoid, const Tuple& value, int team, int alike = 1);

}  // namespace treadle::kernels
