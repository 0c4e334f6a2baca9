#include "device/cuda/program.h"

#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/log.h"
#include "codegen/ptx/module.h"
#include "device/addresses.h"
#include "device/cuda/tensor_map.h"
#include "ir/passes/passes.h"

namespace treadle::device::cuda {
namespace {

/// Compiled bytes are this, and then the machine code or the PTX.
struct Header {
  uint32_t shared_bytes;
};

std::string code_of(std::string_view compiled) {
  require(compiled.size() > sizeof(Header), "a compiled kernel was cut short");
  return std::string(compiled.substr(sizeof(Header)));
}

}  // namespace

std::string CudaProgram::compile(const Context& context, const ir::Kernel& traced, const ir::Capabilities& capabilities,
                                 const ptx::Target& target) {
  const ptx::Module module = ptx::emit(ir::lower(traced, capabilities), target);
  if (debugging(Debug::source)) log_line(module.text);
  const Header header{static_cast<uint32_t>(module.shared_bytes)};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + assemble(context, module.text);
}

CudaProgram::CudaProgram(SharedContext context, const ir::Kernel& traced, std::string_view compiled)
    : Program(Signature::of(traced)), function_(std::move(context), code_of(compiled), ir::entry_name(traced.name)) {
  Header header{};
  std::memcpy(&header, compiled.data(), sizeof header);
  geometry_.block[0] = traced.launch.workgroup_size;
  geometry_.cluster[0] = traced.launch.cluster_size;
  geometry_.shared_bytes = header.shared_bytes;
  geometry_.cooperative = traced.launch.cooperative;
  function_.permit(geometry_);
}

void CudaProgram::launch(const Launch& launch, CUstream_st* stream, bool overlap) const {
  const Signature& expected = signature();
  internal_check(launch.buffers.size() == expected.buffers.size() && launch.scalars.size() == expected.scalars.size(),
                 "a launch does not match its kernel");
  require<Unsupported>(launch.workgroups <= std::numeric_limits<int32_t>::max(),
                       "kernel {} has {} workgroups, but a launch takes fewer than 2^31", expected.name,
                       launch.workgroups);
  std::vector<uint64_t> words = argument_words(launch);
  std::vector<EncodedTensorMap> maps;
  for (const auto& [buffer, layout] : expected.tensor_maps)
    maps.push_back(
        encode_tensor_map(layout, expected.buffers[buffer].dtype, words[buffer], expected.bindings(launch.scalars)));

  std::vector<void*> arguments;
  for (uint64_t& word : words) arguments.push_back(&word);
  for (EncodedTensorMap& map : maps) arguments.push_back(&map);
  Geometry geometry = geometry_;
  geometry.grid[0] = launch.workgroups;
  function_.launch(geometry, arguments.data(), stream, overlap);
}

}  // namespace treadle::device::cuda
