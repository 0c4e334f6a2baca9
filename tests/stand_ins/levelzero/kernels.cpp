#include "stand_ins/levelzero/kernels.h"

#include <bit>
#include <map>

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <spirv/unified1/spirv.hpp>

#include "base/system.h"
#include "stand_ins/common/checks.h"
#include "stand_ins/common/memory.h"
#include "support/programs.h"
#include "support/temporary_folder.h"

namespace stand_in::levelzero {
namespace {

void check(cl_int status, std::string_view action) {
  expect(status == CL_SUCCESS, formatted("PoCL: {} gave {}", action, status));
}

struct Pocl {
  Pocl() {
    cl_platform_id platform = nullptr;
    cl_int status = 0;
    check(clGetPlatformIDs(1, &platform, nullptr), "finding the platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr), "finding the device");
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "making a context");
    queue = clCreateCommandQueueWithProperties(context, device, nullptr, &status);
    check(status, "making a queue");
  }

  cl_device_id device = nullptr;
  cl_context context;
  cl_command_queue queue;
};

const Pocl& pocl() {
  static const Pocl opened;
  return opened;
}

template <class Visit>
void for_each_instruction(std::vector<uint32_t>& module, Visit visit) {
  for (size_t at = 5; at < module.size(); at += module[at] >> spv::WordCountShift)
    visit(module[at] & spv::OpCodeMask, &module[at]);
}

std::vector<HostKernel::Parameter> parameters_of(std::vector<uint32_t>& module) {
  std::map<uint32_t, HostKernel::Parameter> by_type;
  std::vector<HostKernel::Parameter> parameters;
  for_each_instruction(module, [&](uint32_t opcode, const uint32_t* words) {
    if (opcode == spv::OpTypeInt || opcode == spv::OpTypeFloat) by_type[words[1]] = {false, words[2] / 8};
    if (opcode == spv::OpTypePointer) by_type[words[1]] = {true, sizeof(void*)};
    if (opcode == spv::OpFunctionParameter) parameters.push_back(by_type.at(words[1]));
  });
  return parameters;
}

/// Its two sides are opcodes.
void plant_error(std::vector<uint32_t>& module) {
  const Plant plant = planted_error();
  if (plant.old_text.empty()) return;
  for_each_instruction(module, [&](uint32_t opcode, uint32_t* words) {
    if (opcode == std::stoul(plant.old_text)) words[0] += std::stoul(plant.new_text) - opcode;
  });
}

}  // namespace

std::string complaint_about(std::span<const uint32_t> module, const std::string& gpu) {
  const std::string_view bytes(reinterpret_cast<const char*>(module.data()), module.size_bytes());
  const treadle::testing::TemporaryFolder scratch;
  const std::string path = scratch.write("kernel.spv", bytes);
  std::string complaint = complaint_of({treadle::testing::find_program("spirv-val"), "--target-env", "spv1.2", path});
  const auto ocloc = treadle::environment("TREADLE_TEST_OCLOC");
  if (!complaint.empty() || gpu.empty() || !ocloc || !is_sampled(bytes)) return complaint;
  return complaint_of({*ocloc, "compile", "-spirv_input", "-file", path, "-device", gpu, "-out_dir", scratch.path()});
}

HostKernel::HostKernel(std::vector<uint32_t> module, const std::string& name) : parameters_(parameters_of(module)) {
  plant_error(module);
  cl_int status = 0;
  const cl_program program = clCreateProgramWithIL(pocl().context, module.data(), module.size() * 4, &status);
  check(status, "reading SPIR-V");
  if (clBuildProgram(program, 1, &pocl().device, "", nullptr, nullptr) != CL_SUCCESS) {
    std::vector<char> log(1 << 16);
    clGetProgramBuildInfo(program, pocl().device, CL_PROGRAM_BUILD_LOG, log.size() - 1, log.data(), nullptr);
    expect(false, formatted("PoCL did not build {}: {}", name, log.data()));
  }
  handle_.reset(clCreateKernel(program, name.c_str(), &status), clReleaseKernel);
  check(status, "finding " + name);
  clReleaseProgram(program);
}

void HostKernel::run(std::span<const uint64_t> arguments, size_t workgroups, size_t workgroup_size) const {
  for (cl_uint i = 0; i < parameters_.size(); ++i) {
    void* const address = std::bit_cast<void*>(arguments[i]);
    const auto [is_pointer, bytes] = parameters_[i];
    expect(!is_pointer || address == nullptr || is_allocated(address, 0), "a kernel uses freed memory");
    check(is_pointer ? clSetKernelArgSVMPointer(handle_.get(), i, address)
                     : clSetKernelArg(handle_.get(), i, bytes, &arguments[i]),
          "passing an argument");
  }
  const size_t invocations = workgroups * workgroup_size;
  check(clEnqueueNDRangeKernel(pocl().queue, handle_.get(), 1, nullptr, &invocations, &workgroup_size, 0, nullptr,
                               nullptr),
        "launching");
  check(clFinish(pocl().queue), "running");
}

}  // namespace stand_in::levelzero
