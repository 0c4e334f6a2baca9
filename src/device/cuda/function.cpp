#include "device/cuda/function.h"

#include <bit>

#include "base/error.h"
#include "device/cuda/cubin.h"

namespace treadle::device::cuda {
namespace {

constexpr uint32_t portable_cluster_size = 8;

std::shared_ptr<CUmod_st> load_cubin(const SharedContext& context, const std::string& cubin, const std::string& entry) {
  CUmod_st* module = nullptr;
  check(driver().cuModuleLoadData(&module, cubin.data()), "loading " + entry);
  return {module,
          [context](CUmod_st* loaded) { context->release_when_idle([&] { driver().cuModuleUnload(loaded); }); }};
}

/// As a library, since the driver compiles only one module at a time.
std::shared_ptr<CUmod_st> load_ptx(const SharedContext& context, const std::string& ptx, const std::string& entry) {
  CUlib_st* library = nullptr;
  check(driver().cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "compiling " + entry);
  const std::shared_ptr<CUlib_st> owner(
      library, [context](CUlib_st* loaded) { context->release_when_idle([&] { driver().cuLibraryUnload(loaded); }); });
  CUmod_st* module = nullptr;
  check(driver().cuLibraryGetModule(&module, library), "loading " + entry);
  return {owner, module};
}

}  // namespace

std::string assemble(const Context& context, const std::string& ptx) {
  // Only the linker hands back machine code, but it ignores `setmaxnreg`.
  if (ptx.find("setmaxnreg") != std::string::npos) return ptx;
  const Context::Scope scope(context);
  std::array<char, 4096> log{};
  std::array options{JitOption::error_log, JitOption::error_log_size};
  std::array<void*, 2> values{log.data(), std::bit_cast<void*>(log.size() - 1)};
  CUlinkState_st* state = nullptr;
  check(driver().cuLinkCreate_v2(options.size(), options.data(), values.data(), &state), "starting the PTX compiler");
  const std::unique_ptr<CUlinkState_st, Result (*)(CUlinkState_st*)> owner(state, driver().cuLinkDestroy);

  void* cubin = nullptr;
  size_t bytes = 0;
  Result result = driver().cuLinkAddData_v2(state, jit_input_ptx, const_cast<char*>(ptx.c_str()), ptx.size() + 1, "ptx",
                                            0, nullptr, nullptr);
  if (result == Result::success) result = driver().cuLinkComplete(state, &cubin, &bytes);
  // The linker calls some mistakes in the text, such as an undefined function, unknown errors.
  check(result == Result::unknown ? Result::invalid_ptx : result, formatted("compiling PTX ({})", log.data()));
  const std::string code(static_cast<const char*>(cubin), bytes);
  // For linking, CUDA 13.0 can lose a register that it spilled round a call, such as the slow path of a division.
  return uses_stack(code) ? ptx : code;
}

Function::Function(SharedContext context, const std::string& code, const std::string& entry)
    : context_(std::move(context)), entry_(entry) {
  const Context::Scope scope(*context_);
  module_ = (is_cubin(code) ? load_cubin : load_ptx)(context_, code, entry);
  check(driver().cuModuleGetFunction(&handle_, module_.get(), entry.c_str()), "finding " + entry);
}

int Function::attribute(FunctionAttribute attribute) const {
  const Context::Scope scope(*context_);
  int value = 0;
  check(driver().cuFuncGetAttribute(&value, attribute, handle_), "describing a kernel");
  return value;
}

void Function::permit(const Geometry& geometry) const {
  // Two threads that raised the limit at once could leave the lower one in force.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const Context::Scope scope(*context_);
  const auto shared_bytes = static_cast<int>(geometry.shared_bytes);
  if (shared_bytes > attribute(FunctionAttribute::max_dynamic_shared_bytes)) {
    check(driver().cuFuncSetAttribute(handle_, FunctionAttribute::max_dynamic_shared_bytes, shared_bytes),
          formatted("giving {} {} bytes of shared memory", entry_, shared_bytes));
  }
  if (volume(geometry.cluster) > portable_cluster_size)
    check(driver().cuFuncSetAttribute(handle_, FunctionAttribute::non_portable_cluster_size, 1), "enlarging clusters");
}

int Function::occupancy(const Geometry& geometry) const {
  const Context::Scope scope(*context_);
  int blocks = 0;
  check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, handle_, static_cast<int>(volume(geometry.block)),
                                                             geometry.shared_bytes),
        "finding a kernel's occupancy");
  return blocks;
}

void Function::launch(const Geometry& geometry, void** arguments, CUstream_st* stream, bool overlap) const {
  std::array<LaunchAttribute, 3> attributes{};
  uint32_t count = 0;
  const Extent& cluster = geometry.cluster;
  if (volume(cluster) > 1)
    attributes[count++] = {LaunchAttribute::Id::cluster_size, {cluster[0], cluster[1], cluster[2]}};
  if (geometry.cooperative) {
    attributes[count++] = {LaunchAttribute::Id::cooperative, {1}};
  } else if (overlap) {
    attributes[count++] = {LaunchAttribute::Id::overlaps_predecessor, {1}};
  }
  const LaunchConfig config{geometry.grid, geometry.block, geometry.shared_bytes, stream, attributes.data(), count};
  if (const Result result = driver().cuLaunchKernelEx(&config, handle_, arguments, nullptr); result != Result::success)
    check(result, formatted("launching {} as {} workgroups of {}", entry_, geometry.grid, geometry.block));
}

}  // namespace treadle::device::cuda
