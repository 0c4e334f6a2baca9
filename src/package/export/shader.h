#pragma once

#include "ir/capabilities.h"
#include "ir/kernel.h"
#include "package/export/parameters.h"

namespace treadle::exporter {

struct DeviceClass {
  ir::Capabilities capabilities;
  /// A store to a component of a vector leaves the others alone, which WGSL does not promise. Memory that is written
  /// by elements can then still be read by vectors.
  bool stores_components = false;
};

/// What a recipe's slot is in a package.
struct Storage {
  enum class Role : uint8_t { input, optional_input, output, intermediate };

  std::string name;
  Role role = Role::intermediate;
  DType dtype = DType::f32;
  sym::Expr length;
};

/// A kernel as a template, and what a pass must give it.
struct Shader {
  struct Binding {
    Storage storage;
    std::string element_type;
    bool is_written = false;
  };
  struct Uniform {
    std::string name;
    DType dtype = DType::i32;
    std::string value;
  };

  std::string kernel_name;
  std::string text;
  std::vector<Binding> bindings;
  std::vector<Uniform> uniforms;  ///< The fields of `params`.

  sym::Expr workgroups;
  int workgroup_size = 0;
  int64_t shared_bytes = 0;
  bool uses_subgroups = false;
  bool stores_components = false;
};

/// Template values become `let`s, which the driver folds. Branches on them become `{% if %}`, and loops that unroll
/// once they are known become `{% for %}`. `slots` says what each of the kernel's globals is.
Shader make_shader(ir::Kernel traced, const DeviceClass& device, Symbols symbols, std::span<const Storage> slots);

}  // namespace treadle::exporter
