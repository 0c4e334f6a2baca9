#pragma once

#include "base/processor.h"
#include "device/cpu/code.h"
#include "ir/op.h"
#include "treadle/dtype.h"

// The routines that steps run. Unless it says otherwise, a step has the operands of its IR instruction.
namespace treadle::device::cpu {

/// `dtype` is that of the last operand.
Routine arithmetic_routine(InstructionSet set, ir::Op op, DType dtype);
bool has_math_routine(ir::Op op, DType dtype);
Routine math_routine(InstructionSet set, ir::Op op);
Routine cast_routine(InstructionSet set, DType from, DType to);
Routine copy_routine(InstructionSet set, int element_bytes);

enum class Fill : uint8_t {
  immediate,
  columns,  ///< Each lane gets the number of its column.
  rows,     ///< Each row gets one element of the operand.
};
Routine fill_routine(InstructionSet set, Fill fill, int element_bytes);

enum class Pattern : uint8_t { uniform, run, scattered };
Routine access_routine(InstructionSet set, ir::Op op, Pattern pattern, int element_bytes, DType index_type);
/// The immediate is the `Atomic`.
Routine atomic_routine(DType dtype, DType index_type);

/// Gives an element for each row of the grid; or, of a single row, a uniform value.
Routine reduce_routine(InstructionSet set, ir::Op combine, DType dtype);
Routine dot_routine(InstructionSet set, DType index_type);
Routine lanewise_dot_routine(InstructionSet set, DType index_type);
Routine pairwise_dot_routine(InstructionSet set, DType index_type);
/// The immediate is the bits of the `QuantizedPanel`.
Routine quantized_dot_routine(InstructionSet set, DType index_type);

// A jump's immediate is the number of steps to move by.
const Step* jump(const Step* step, std::byte* frame);
const Step* jump_if(const Step* step, std::byte* frame);
const Step* jump_unless(const Step* step, std::byte* frame);
Routine jump_unless_less(DType index_type);
const Step* fence(const Step* step, std::byte* frame);
const Step* stop(const Step* step, std::byte* frame);

}  // namespace treadle::device::cpu
