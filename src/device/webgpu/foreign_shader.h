#pragma once

#include <array>
#include <mutex>

#include "device/webgpu/resources.h"

// WGSL that Treadle did not write, such as a kernel package's.
namespace treadle::device::webgpu {

enum class BindingKind : uint8_t { read_write, read_only, uniform };

class ForeignShader {
 public:
  /// `source` is as a browser takes it, with its entry point `main` and its bindings in group 0. Throws
  /// `InvalidArgument` with the compiler's report, whose line numbers are those of `source`.
  ForeignShader(std::shared_ptr<const Context> context, std::string label, std::string_view source,
                std::vector<BindingKind> bindings);

  const std::string& label() const { return label_; }
  const std::vector<BindingKind>& bindings() const { return bindings_; }

  /// WebGPU cannot bind one buffer both read-only and writable, even in disjoint ranges. Where `buffers` would, this is
  /// a twin of the shader that declares them all writable.
  const Pipeline& pipeline_for(std::span<const BufferView> buffers) const;

 private:
  std::unique_ptr<Pipeline> compile(std::string_view source, uint32_t read_only_type) const;

  std::shared_ptr<const Context> context_;
  std::string label_;
  std::string source_;
  std::vector<BindingKind> bindings_;
  std::unique_ptr<Pipeline> as_written_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Pipeline> all_writable_;
};

/// One dispatch of such a shader. The `Launch` of it brings only the buffers, which are bound to the word, as a browser
/// would bind them.
class ForeignDispatch : public Program {
 public:
  ForeignDispatch(Signature signature, std::shared_ptr<const ForeignShader> shader, std::array<uint32_t, 3> workgroups,
                  std::vector<std::string> uniforms)
      : Program(std::move(signature)),
        shader(std::move(shader)),
        workgroups(workgroups),
        uniforms(std::move(uniforms)) {}

  const std::shared_ptr<const ForeignShader> shader;
  const std::array<uint32_t, 3> workgroups;
  const std::vector<std::string> uniforms;  ///< The bytes of each uniform binding.
};

}  // namespace treadle::device::webgpu
