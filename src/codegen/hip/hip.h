#pragma once

#include <string>

#include "ir/capabilities.h"
#include "ir/kernel.h"

/// Kernels as HIP C++. The function is `ir::entry_name`, and takes the globals and then the scalars, in order.
namespace treadle::codegen::hip {

enum class MatrixUnit : uint8_t {
  none,
  mfma,        ///< CDNA 2 and later.
  wmma,        ///< RDNA 3.
  wmma_gfx12,  ///< RDNA 4.
};

/// `architecture` is such as "gfx942".
MatrixUnit matrix_unit_of(std::string_view architecture);

/// With the workgroup size and shared memory that every AMD GPU has.
ir::Capabilities capabilities_of(std::string_view architecture, int wave_width);

/// Runs every pass on a traced kernel, and prints it. It must be compiled without contraction.
std::string generate(const ir::Kernel& traced, const ir::Capabilities& capabilities, MatrixUnit unit);

}  // namespace treadle::codegen::hip
