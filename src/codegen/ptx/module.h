#pragma once

#include <string>

#include "codegen/ptx/target.h"
#include "ir/kernel.h"

namespace treadle::ptx {

/// One kernel as PTX. Its parameters are the kernel's globals, then its scalars, then its tensor maps.
struct Module {
  std::string text;
  int64_t shared_bytes = 0;  ///< The dynamic shared memory to launch it with.
};

/// `lowered` comes from `ir::lower`, with no capability beyond the target's.
Module emit(const ir::Kernel& lowered, const Target& target);

}  // namespace treadle::ptx
