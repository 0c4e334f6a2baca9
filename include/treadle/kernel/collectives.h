#pragma once

#include "treadle/kernel/builder.h"

// Primitives across a team: each aligned run of `team` neighbouring invocations. A team is a power of two that divides
// the workgroup, such as `k.subgroup_width()` or `k.workgroup_size()`. Within a subgroup they use shuffles, and beyond
// one, or where there are no subgroups, shared memory. Every invocation of the workgroup must reach them.
namespace treadle::kernel {

/// It must be associative, and need not commute.
using Combine = FunctionRef<Value(const Value& earlier, const Value& later)>;

/// All of the team's values combined, for each of its members.
TREADLE_API Value reduce(const Builder& k, int team, const Value& value, Combine combine);
/// The values of the members up to and including this one.
TREADLE_API Value inclusive_scan(const Builder& k, int team, const Value& value, const Value& identity,
                                 Combine combine);
/// Those of the members before this one; `identity` for the first.
TREADLE_API Value exclusive_scan(const Builder& k, int team, const Value& value, const Value& identity,
                                 Combine combine);

struct KeyValue {
  Value key;
  Value value;
};

/// Member i gets the pair with the team's ith smallest key. Equal keys keep their order, and NaN is the greatest.
TREADLE_API KeyValue sort(const Builder& k, int team, const KeyValue& pair);

}  // namespace treadle::kernel
