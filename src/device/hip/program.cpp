#include "device/hip/program.h"

#include <limits>

#include "base/error.h"
#include "device/addresses.h"

namespace treadle::device::hip {
namespace {

using Compilation = _hiprtcProgram*;

std::string read_text(Compilation program, Result (*get_size)(Compilation, size_t*),
                      Result (*get)(Compilation, char*)) {
  size_t size = 0;
  if (get_size(program, &size) != Result::success || size == 0) return {};
  std::string text(size, '\0');
  return get(program, text.data()) == Result::success ? text : std::string();
}

}  // namespace

std::string compile_source(const std::string& source, const std::string& architecture) {
  Compilation program = nullptr;
  require<Unsupported>(
      api().hiprtcCreateProgram(&program, source.c_str(), "kernel.hip", 0, nullptr, nullptr) == Result::success,
      "hiprtc did not start; check the installation of ROCm");
  const std::unique_ptr<Compilation, Result (*)(Compilation*)> owner(&program, api().hiprtcDestroyProgram);
  const std::string target = "--offload-arch=" + architecture;
  std::array options{target.c_str(), "-std=c++17", "-O3", "-ffp-contract=off"};
  if (api().hiprtcCompileProgram(program, options.size(), options.data()) != Result::success) {
    fail<Unsupported>("hiprtc did not compile it for {}: {}", architecture,
                      read_text(program, api().hiprtcGetProgramLogSize, api().hiprtcGetProgramLog).c_str());
  }
  return read_text(program, api().hiprtcGetCodeSize, api().hiprtcGetCode);
}

HipProgram::HipProgram(int ordinal, const ir::Kernel& traced, std::string_view code)
    : Program(Signature::of(traced)), code_(code) {
  const Selected selected(ordinal);
  const std::string entry = ir::entry_name(traced.name);
  ihipModule_t* module = nullptr;
  check(api().hipModuleLoadData(&module, code_.data()), "loading " + entry);
  module_ = owning_until_idle(ordinal, module, api().hipModuleUnload);
  check(api().hipModuleGetFunction(&function_, module, entry.c_str()), "finding " + entry);
}

void HipProgram::launch(const Launch& launch, ihipStream_t* stream) const {
  const int size = signature().launch.workgroup_size;
  require<Unsupported>(launch.workgroups <= std::numeric_limits<uint32_t>::max() / size,
                       "kernel {} has {} workgroups of {}, but a launch takes fewer than 2^32 invocations",
                       signature().name, launch.workgroups, size);
  std::vector<uint64_t> words = argument_words(launch);
  std::vector<void*> arguments;
  for (uint64_t& word : words) arguments.push_back(&word);
  const Result result =
      api().hipModuleLaunchKernel(function_, launch.workgroups, 1, 1, size, 1, 1, 0, stream, arguments.data(), nullptr);
  if (result != Result::success) check(result, "launching " + signature().name);
}

}  // namespace treadle::device::hip
