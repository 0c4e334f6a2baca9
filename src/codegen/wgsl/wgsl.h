#pragma once

#include <string>

#include "ir/legalize/legalize.h"

/// Kernels as WGSL. The entry point is `main`, and is dispatched as `ir::folded_grid` says. In group 0, the kernel's
/// globals are bindings 0, 1, ... in order, each a multiple of 16 bytes long. Its scalars, if it has any, follow as one
/// uniform buffer, in order and each aligned to its size.
namespace treadle::codegen::wgsl {

enum class Dialect : uint8_t {
  browser,  ///< The standard language, with its rules on uniform control flow.
  wgpu,     ///< Has subgroups without `enable`, a subgroup barrier, and 64-bit types where the adapter does.
};

struct Target {
  Dialect dialect = Dialect::browser;
  /// WGSL lets a store to part of a vector write all of it, so only loads may be partial unless more is known.
  ir::NativeFeatures native{.partial_access = ir::PartialAccess::loads};
  /// Declares every global `read_write`. A dispatch cannot bind one buffer both ways, even in disjoint ranges.
  bool bind_all_writable = false;
};

/// Runs every pass on a traced kernel, and prints it. Symbols that are still unbound become uniforms.
std::string generate(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target);

/// Prints a kernel that has been lowered and legalised.
std::string emit(const ir::Kernel& legal, const ir::Capabilities& capabilities, const Target& target);

}  // namespace treadle::codegen::wgsl
