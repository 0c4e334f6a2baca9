#pragma once

#include <map>

#include "codegen/wgsl/spelling.h"
#include "codegen/wgsl/wgsl.h"

namespace treadle::codegen::wgsl {

/// How a global, shared or private memory is declared.
struct Array {
  std::string name;
  DType dtype = DType::f32;
  int width = 1;  ///< The elements of each of its vectors.
  /// It holds atomic integers. Floats are then stored as their bits.
  bool is_atomic = false;
  int64_t vectors = 0;  ///< 0 for a global, whose binding gives its length.

  std::string type() const;

  /// Where the vector that holds element `index + offset` is; `index` may be null.
  std::string vector_at(const Expression* index, int64_t offset) const;
  /// Where that element itself is.
  std::string element_at(const Expression* index, int64_t offset) const;
};

std::map<ir::Id, Array> lay_out_arrays(const ir::Kernel& kernel);

std::string declare_bindings(const ir::Kernel& kernel, const std::map<ir::Id, Array>& arrays, const Target& target);
std::string declare_shared(const ir::Kernel& kernel, const std::map<ir::Id, Array>& arrays);

/// How a shader reads the kernel's scalar number `position`.
std::string argument_name(size_t position);

}  // namespace treadle::codegen::wgsl
