#pragma once

#include <functional>
#include <string>

#include "codegen/ptx/module.h"
#include "treadle/kernel/builder.h"

// Checks NVIDIA kernels with no GPU. ptxas is looked for in CUDA_HOME, on the PATH and in /usr/local/cuda.
namespace treadle::testing {

const std::string& ptxas_path();
bool has_ptxas();

struct Assembly {
  std::string ptx;
  std::string log;  ///< What `ptxas -v` printed; empty without ptxas.
  int registers = 0;
};

/// Lowers a kernel that was traced with `ptx::capabilities_of(sm)`, and assembles it if there is a ptxas. The test
/// fails on errors, warnings, spills and serialised warpgroup products. If TREADLE_TEST_KEEP_PTX names a folder, the
/// PTX and the machine code are left there.
Assembly assemble(const ir::Kernel& traced, int sm);
Assembly assemble(const ir::LaunchShape& shape, int sm, const std::function<void(const kernel::Builder&)>& body,
                  DType index_type = DType::i32);

}  // namespace treadle::testing
