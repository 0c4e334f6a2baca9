#include "device/metal/program.h"

#include <limits>

#include "base/error.h"

namespace treadle::device::metal {
namespace {

constexpr Unsigned language_3_1 = 3 << 16 | 1;

struct Size {
  Unsigned width;
  Unsigned height = 1;
  Unsigned depth = 1;
};

Owned compile_library(Object* gpu, const std::string& source) {
  const Owned options = create("MTLCompileOptions");
  send(options.get(), "setFastMathEnabled:", false);
  send(options.get(), "setLanguageVersion:", language_3_1);
  Object* error = nullptr;
  Owned library =
      adopt(send<Object*>(gpu, "newLibraryWithSource:options:error:", string_of(source), options.get(), &error));
  if (!library) fail<Unsupported>("Metal did not compile it, and needs macOS 14 or later to: {}", message_of(error));
  return library;
}

}  // namespace

MetalProgram::MetalProgram(Object* gpu, const ir::Kernel& traced, const std::string& source)
    : Program(Signature::of(traced)) {
  const Pool pool;
  const std::string entry = ir::entry_name(traced.name);
  const Owned function =
      adopt(send<Object*>(compile_library(gpu, source).get(), "newFunctionWithName:", string_of(entry)));
  require(function != nullptr, "the compiled source has no {}", entry);
  Object* error = nullptr;
  pipeline_ = adopt(send<Object*>(gpu, "newComputePipelineStateWithFunction:error:", function.get(), &error));
  if (!pipeline_) fail<Unsupported>("Metal made no pipeline of {}: {}", entry, message_of(error));
  const auto most = send<Unsigned>(pipeline_.get(), "maxTotalThreadsPerThreadgroup");
  require<Unsupported>(static_cast<Unsigned>(traced.launch.workgroup_size) <= most,
                       "{} has workgroups of {}, but its registers leave room for {}", entry,
                       traced.launch.workgroup_size, most);
}

void MetalProgram::encode(const Launch& launch, Object* compute_encoder) const {
  require<Unsupported>(launch.workgroups <= std::numeric_limits<uint32_t>::max(),
                       "kernel {} has {} workgroups, but a launch takes fewer than 2^32", signature().name,
                       launch.workgroups);
  send(compute_encoder, "setComputePipelineState:", pipeline_.get());
  Unsigned slot = 0;
  for (const BufferView& view : launch.buffers)
    send(compute_encoder, "setBuffer:offset:atIndex:", Buffer::of(view), static_cast<Unsigned>(view.offset), slot++);
  std::vector<uint64_t> scalars;
  for (const Scalar& scalar : launch.scalars) scalars.push_back(scalar.bits);
  if (!scalars.empty()) {
    send(compute_encoder, "setBytes:length:atIndex:", static_cast<const void*>(scalars.data()),
         Unsigned{scalars.size() * sizeof(uint64_t)}, slot);
  }
  send(compute_encoder, "dispatchThreadgroups:threadsPerThreadgroup:", Size{static_cast<Unsigned>(launch.workgroups)},
       Size{static_cast<Unsigned>(signature().launch.workgroup_size)});
}

}  // namespace treadle::device::metal
