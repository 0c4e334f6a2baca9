#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels::dense {

/// Whether a strip can stay in the registers of a cluster, which may be of one workgroup.
inline bool holds_strips(const Capabilities& capabilities) {
  return capabilities.subgroup_width == 32 && capabilities.max_workgroup_size >= 512 &&
         capabilities.max_shared_bytes >= 32 << 10 && !capabilities.slow_compiler && !capabilities.simd_loops;
}

/// In each turn every subgroup drafts a message, each workgroup makes one of its drafts, and all the `members` of the
/// cluster get all of those. Turns count from 0.
///
/// Turns alternate between two buffers. That is enough: nobody can send turn n + 2 before having all of turn n + 1,
/// which each member sends only after reading turn n.
class Mailbox {
 public:
  /// `length` is even.
  Mailbox(const Builder& k, int members, DType dtype, int length);

  int members() const { return members_; }
  int subgroups() const { return k_.workgroup_size() / k_.subgroup_width(); }

  /// A barrier must follow, before the drafts are read or sent.
  void draft(const Index& turn, const Index& position, const Value& value) const;
  Value drafted(const Index& turn, const Index& subgroup, const Index& position) const;

  /// Every invocation must call this. It returns when all the messages have come.
  void exchange(const Index& turn, FunctionRef<Value(const Index& position)> message) const;
  Value received(const Index& turn, const Index& member, const Index& position) const;

 private:
  const Builder& k_;
  int members_;
  int length_;
  Buffer drafts_;
  Buffer messages_;
  Buffer arrivals_;
};

}  // namespace treadle::kernels::dense
