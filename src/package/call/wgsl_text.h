#pragma once

#include <optional>
#include <string>

#include "package/manifest/manifest.h"

// The WGSL that a loader writes itself, and the little that it reads.
namespace treadle::package {

/// `env.wgsl.resourceDeclarations`, one binding at a time.
class Declarations {
 public:
  void add_array(const Binding& binding, std::string_view element_type, std::optional<int64_t> length);
  void add_uniform(const Binding& binding);

  std::string text() const;

 private:
  void add(std::string_view space, std::string_view name, std::string_view type);

  std::vector<std::string> structs_;
  std::vector<std::string> variables_;
};

/// The distance between elements of an array of scalars, vectors or atomics. Nothing for any other type.
std::optional<int> element_stride(std::string_view type);

/// Whether the shader uses `f16` outside of comments, and does not enable it.
bool lacks_f16_directive(std::string_view source);

}  // namespace treadle::package
