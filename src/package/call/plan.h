#pragma once

#include "package/call/call.h"
#include "package/contents.h"

namespace treadle::package {

/// All that one call does, as plain data: no expression is left to evaluate, and no device is involved yet.
struct Plan {
  struct Buffer {
    std::string name;
    const Port* port = nullptr;  ///< Null for an intermediate.
    DType given;                 ///< Of the caller's tensor.
    DType held;                  ///< Of the elements that shaders see.
    Shape shape;
    bool is_zeroed = false;
    bool is_written = false;

    bool is_input() const { return port != nullptr && port->is_input; }
    bool is_output() const { return port != nullptr && port->is_output; }
  };

  struct Shader {
    const Pass* pass;
    const ShaderTemplate* origin;
    std::string source;
    std::vector<int> lines;  ///< For each line of the source, the template's; 0 if there is none.
  };

  struct Dispatch {
    size_t shader;
    std::array<int64_t, 3> workgroups;
    std::vector<size_t> buffers;        ///< For each binding that is not a uniform.
    std::vector<std::string> uniforms;  ///< The bytes of each that is.
  };

  std::string variant;
  std::vector<Buffer> buffers;
  std::vector<Shader> shaders;
  std::vector<Dispatch> dispatches;
};

/// Chooses a variant, and expands its passes. The plan points into `contents`.
Plan plan_call(const Contents& contents, const Request& request, const WebGpuProfile& device);

std::vector<RenderedShader> shaders_of(const Plan& plan);

}  // namespace treadle::package
