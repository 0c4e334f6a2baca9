#pragma once

#include <string>
#include <vector>

#include "stand_ins/common/workgroup.h"

namespace stand_in {

/// The one kernel function of a source.
struct Declaration {
  std::string name;
  int workgroup_size = 0;
  std::vector<std::string> parameters;

  /// `bound` stands just before the workgroup's size, such as "__launch_bounds__(".
  static Declaration in(const std::string& source, std::string_view bound);
};

struct Compiled {
  std::string library;    ///< The bytes of a shared library.
  std::string complaint;  ///< Empty if it compiled.
};

/// Compiles a source for the host, with any planted error, and an `Entry` that calls `function` with `arguments`. These
/// are expressions, in which `arguments[i]` is the address of the launch's argument i.
Compiled compile_for_host(std::string source, const std::string& function, const std::vector<std::string>& arguments);

/// The library stays loaded.
Entry* load_entry(std::string_view library);

}  // namespace stand_in
