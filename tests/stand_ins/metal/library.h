#pragma once

#include "stand_ins/common/host_kernel.h"
#include "stand_ins/metal/objects.h"

namespace stand_in::metal {

/// A compiled source. It also serves as its one function, and as the pipeline of that.
struct Library : Object {
  /// Null, with a complaint, if the source does not compile. Where TREADLE_TEST_CLANG names Clang, a sample must also
  /// pass its checks of address spaces.
  static Library* compile(const std::string& source, std::string& complaint);

  const Methods& methods() const override;
  Object* new_function(Object* name);
  Unsigned max_threads() { return declaration.workgroup_size; }

  Declaration declaration;
  Entry* entry = nullptr;
  std::vector<int> slots;  ///< Of the buffers that it takes.
};

}  // namespace stand_in::metal
