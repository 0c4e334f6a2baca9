#pragma once

#include "codegen/hip/hip.h"

namespace treadle::codegen::hip {

/// The lanes that the unit's instructions spread a matrix over.
constexpr int wave_width_of(MatrixUnit unit) { return unit == MatrixUnit::mfma ? 64 : 32; }

/// Source for products of 16 x 16 matrices: the types `Factor` and `Sums`, and `filled`, `load_factor`, `load_sums`,
/// `store_sums`, `multiply_f16` and `multiply_bf16`.
std::string fragment_definitions(MatrixUnit unit);

}  // namespace treadle::codegen::hip
