#pragma once

#include "codegen/ptx/emitter.h"

// The families of operations. Each function writes one instruction, and gives the words of its value if it has one.
namespace treadle::ptx {

Words emit_arithmetic(Emitter& out, const Instruction& instruction);

Words emit_cast(Emitter& out, const Instruction& instruction);
Words emit_bitcast(Emitter& out, const Instruction& instruction);
Words emit_vector(Emitter& out, const Instruction& instruction);
Words emit_extract(Emitter& out, const Instruction& instruction);
/// Registers that hold a value as memory does, and back. Only boolean scalars differ.
Words to_stored(Emitter& out, Id value);
Words from_stored(Emitter& out, const ir::Type& type, Words stored);

Words emit_load(Emitter& out, const Instruction& instruction);
void emit_store(Emitter& out, const Instruction& instruction);
Words emit_atomic(Emitter& out, const Instruction& instruction);
void emit_copy_async(Emitter& out, const Instruction& instruction);
Words emit_cluster_load(Emitter& out, const Instruction& instruction);
void emit_cluster_store(Emitter& out, const Instruction& instruction);

std::string thread_index(Emitter& out);
/// Must first be asked for where no warp has diverged.
std::string warp_index(Emitter& out);
/// The instruction's value, computed from `warp_index` if it depends on the invocation only through that. ptxas then
/// knows that it is uniform, as the operands of warpgroup products and tensor copies have to be.
std::optional<std::string> emit_per_warp(Emitter& out, const Instruction& instruction);
Words emit_shuffle(Emitter& out, const Instruction& instruction);

Words emit_fragment_load(Emitter& out, const Instruction& instruction);
void emit_fragment_store(Emitter& out, const Instruction& instruction);
Words emit_mma(Emitter& out, const Instruction& instruction);
/// The name that matrix instructions know an input by, such as "tf32".
std::string matrix_input_name(DType dtype);
/// An A or B fragment as matrix instructions take it: f32 is rounded to tf32, once.
Words matrix_input(Emitter& out, Id fragment);

/// Mbarriers, tensor copies, warpgroup products and the barriers that go with them.
void emit_hopper(Emitter& out, const Instruction& instruction);

}  // namespace treadle::ptx
