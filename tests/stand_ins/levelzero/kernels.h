#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct _cl_kernel;

namespace stand_in::levelzero {

/// What spirv-val says of a module, and Intel's compiler for `gpu`, such as "dg2". Empty if neither objects.
std::string complaint_about(std::span<const uint32_t> module, const std::string& gpu);

/// A module's one kernel, with any planted error, as PoCL has built it.
class HostKernel {
 public:
  HostKernel(std::vector<uint32_t> module, const std::string& name);

  struct Parameter {
    bool is_pointer;
    size_t bytes;
  };

  const std::vector<Parameter>& parameters() const { return parameters_; }
  void run(std::span<const uint64_t> arguments, size_t workgroups, size_t workgroup_size) const;

 private:
  std::vector<Parameter> parameters_;
  std::shared_ptr<_cl_kernel> handle_;
};

}  // namespace stand_in::levelzero
