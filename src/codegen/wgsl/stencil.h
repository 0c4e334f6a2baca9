#pragma once

#include <map>
#include <vector>

#include "codegen/wgsl/wgsl.h"

namespace treadle::codegen::wgsl {

/// Makes a shader's text a template, whose user declares the bindings and fills in values. Ids are the legal kernel's.
struct Stencil {
  /// The lines around a branch's or loop's block, in place of WGSL's own.
  struct Directive {
    std::string open;
    std::string close;
    std::string counter;  ///< A loop's value.
  };

  std::string bindings;
  std::vector<std::string> prologue;    ///< The first statements of `main`.
  std::map<ir::Id, std::string> names;  ///< Of the globals and scalars that are used.
  std::map<ir::Id, Directive> directives;
};

/// The passes of `generate`, without the printing.
ir::Kernel prepare(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target);

std::string emit(const ir::Kernel& legal, const ir::Capabilities& capabilities, const Target& target,
                 const Stencil& stencil);

}  // namespace treadle::codegen::wgsl
