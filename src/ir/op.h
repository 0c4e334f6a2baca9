#pragma once

#include <cstdint>
#include <string_view>

namespace treadle::ir {

/// The operations of the kernel IR, each with its (operands) and [attributes].
///
/// Arithmetic takes scalars of bool, i32, u32, i64, u64, f32 or f64, all of one type. Narrower types and vectors are
/// only moved and converted. Floating-point operations round on their own, and are never contracted.
enum class Op : uint8_t {
  // Declarations. Memory has the type of its elements, and its length as `expr`. Its start is aligned to 16 bytes.
  global,      ///< [slot, written]. No two overlap.
  shared,      ///< [alignment in bytes]
  local,       ///< An array private to the invocation.
  variable,    ///< One mutable value of any type.
  scalar,      ///< An argument of the launch. If `expr` is a symbol, it is that symbol's value.
  tensor_map,  ///< (global) [position in `Kernel::tensor_maps`]

  constant,  ///< [the bits of a `Scalar`]
  workgroup_index,
  local_index,
  index,  ///< The value of `expr`; a condition if the type is bool. `lower_indices` replaces it.
  bind,   ///< (integer) makes the symbol `expr` stand for the integer. `lower_indices` removes it.

  negate,
  abs,
  bit_not,
  floor,
  ceil,
  trunc,
  round,  ///< Ties go to even.
  sqrt,
  is_nan,
  popcount,
  leading_zeros,
  fast_exp2,        ///< f32, to about 2 ulp; subnormal results may be 0.
  fast_log2,        ///< f32, to an absolute error of about 2^-21.
  fast_reciprocal,  ///< f32, to about 2 ulp; subnormals may count as 0.

  // Accurate to a few ulp over the whole range. `expand_math` replaces them.
  exp,
  log,
  sin,
  cos,
  tanh,
  erf,
  pow,

  add,
  subtract,
  multiply,
  divide,     ///< Integers round towards zero. Dividing one by zero gives some value, and never traps.
  remainder,  ///< Of integers; it has the dividend's sign.
  multiply_high,
  min,  ///< NaN if either is, as is `max`.
  max,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,  ///< By less than the type's width.
  shift_right,
  equal,
  not_equal,
  less,
  less_equal,
  fma,
  select,  ///< (condition, if true, if false), of any scalar type.

  cast,     ///< As `Scalar::cast`. A narrow type converts only to and from its compute type.
  bitcast,  ///< Between scalars of one width.
  vector,   ///< (elements...) of a vector, or of this lane's part of a fragment.
  extract,  ///< (vector or fragment) [element]

  get,  ///< (variable)
  set,  ///< (variable, value)
  /// (memory, index, guard) [MemoryOrder]. Zero where the guard fails. A vector's index is a multiple of its length.
  load,
  store,   ///< (memory, index, guard, value) [MemoryOrder]
  atomic,  ///< (memory, index, value, and for compare_exchange the expected one) [Atomic]. Relaxed; gives the old
           ///< value.

  if_else,   ///< (condition), with two blocks.
  loop,      ///< (count) [LoopHint], with one block. Its value counts from 0.
  repeat,    ///< Runs its block until a `break_if` leaves it.
  break_if,  ///< (condition), directly in a `repeat`.

  barrier,           ///< Orders the workgroup's shared and global accesses.
  subgroup_barrier,  ///< The same for a subgroup.
  shuffle,           ///< (value, lane). Every lane of the subgroup takes part, as in all that follow.
  shuffle_xor,       ///< (value) [mask]

  fragment_fill,   ///< (scalar)
  fragment_load,   ///< (shared, index, stride) [column major]. Rows, or columns, start on 16 bytes.
  fragment_store,  ///< (shared, index, stride, accumulator), by rows.
  mma,             ///< (a, b, accumulator)

  /// (shared, index, global, index, guard) [elements]. 4, 8 or 16 aligned bytes; zeros where the guard fails.
  copy_async,
  copy_commit,
  copy_wait,  ///< [groups that may stay pending]

  /// Nothing before this touches what earlier launches use, so it may overlap them. Without one, nothing overlaps.
  await_inputs,

  // See treadle/kernel/hopper.h. An mbarrier is (shared u64 memory, index).
  mbarrier_init,    ///< (mbarrier) [arrivals]
  mbarrier_arrive,  ///< (mbarrier, and a cluster rank if it is another workgroup's)
  mbarrier_expect,  ///< (mbarrier, bytes)
  mbarrier_wait,    ///< (mbarrier, parity)
  tensor_load,      ///< (shared, index, map, mbarrier, coordinates..., window offsets...) [multicast mask]
  tensor_store,     ///< (shared, index, map, coordinates...)
  tensor_store_commit,
  tensor_store_wait,    ///< [groups that may still be reading]
  tensor_map_prefetch,  ///< (map)
  async_fence,
  warpgroup_fence,
  /// (variable, accumulate, B's shared, index, then A's shared and index or A's fragment)
  /// [A transposed, A's panel stride, B transposed, B's panel stride, A's element type, B's]
  warpgroup_mma,
  warpgroup_commit,
  warpgroup_wait,   ///< (the variables that are read afterwards...) [groups that may stay pending]
  set_registers,    ///< [count, whether that is a rise]
  partial_barrier,  ///< (barrier number) [invocations]
  cluster_barrier,
  cluster_load,   ///< (shared, index, rank)
  cluster_store,  ///< (shared, index, rank, value, and optionally an mbarrier of that rank to count the bytes on)

  // For devices with `simd_loops`. See ir/simd.h.
  reduce_lanes,  ///< (value) [the Op that combines, invocations in a group]
  dot,           ///< (initial, count, A, index, step, guard, B, index, step) [DotKind, invocations in a row]
};

std::string_view to_string(Op op);

constexpr bool is_declaration(Op op) { return op <= Op::tensor_map; }
constexpr bool is_memory(Op op) { return op <= Op::local; }
constexpr bool is_arithmetic(Op op) { return op >= Op::negate && op <= Op::select; }
constexpr bool is_comparison(Op op) { return op >= Op::equal && op <= Op::less_equal; }
constexpr bool is_transcendental(Op op) { return op >= Op::exp && op <= Op::pow; }

/// The result depends on the operands alone, so the instruction can be shared or moved.
constexpr bool is_pure(Op op) { return op >= Op::constant && op <= Op::extract && op != Op::bind; }

/// Whether the instruction matters even when its value is unused.
bool has_effect(Op op);

}  // namespace treadle::ir
