#pragma once

#include "ir/capabilities.h"
#include "ir/kernel.h"

// Passes that bring a lowered kernel within what shading languages can say.
namespace treadle::ir {

/// Which accesses may take part of an element of an array of vectors.
enum class PartialAccess : uint8_t { none, loads, loads_and_stores };

/// What a target has besides bool values, i32, u32, f32 and, with `Capabilities::float64`, f64.
struct NativeFeatures {
  bool float16 = false;  ///< To move, and to convert to and from f32.
  bool int64 = false;    ///< f64 needs it too.
  /// Arrays of u8 and u16 in global memory, whose elements are only converted to and from u32.
  bool narrow_globals = false;
  PartialAccess partial_access = PartialAccess::none;
};

/// Runs the passes below that every target needs, in order, on a lowered kernel. Throws `Unsupported` for a type that
/// cannot be served.
Kernel legalize(const Kernel& lowered, const Capabilities& capabilities, const NativeFeatures& native);

/// What a target that has pointers, or views of memory, can do by itself.
struct NarrowFeatures {
  bool small_integers = false;  ///< It moves and converts 8- and 16-bit integers, in every kind of memory.
  bool float16 = false;         ///< It converts them to and from f32.
  bool int64 = false;
  bool exact_division = false;  ///< Of f32, and its square root. Otherwise they are corrected by their remainders.
};

/// In place of `legalize`, for an emitter that moves narrow types and vectors of any length by itself. It packs them
/// only if it must. No integer is then divided by zero, and no float under 32 bits is converted, unless it is a native
/// f16. Throws `Unsupported` for a kernel with too much shared memory.
Kernel legalize_with_narrow_types(const Kernel& lowered, const Capabilities& capabilities,
                                  const NarrowFeatures& features);

/// Removes `is_nan`, `multiply_high`, signed `remainder`, `min` and `max` of floats and `round` and `trunc` of float64;
/// and `popcount`, `leading_zeros` and shuffles of anything but 32 bits. A cast from a float to an integer then need
/// not saturate.
Kernel expand_arithmetic(const Kernel& kernel, const Capabilities& capabilities);

/// Corrects float32 quotients by their remainders, for a driver that multiplies by the reciprocal. Its last bit would
/// otherwise decide ties wrongly, where a quotient is rounded to an integer.
Kernel refine_quotients(const Kernel& kernel, const Capabilities& capabilities);

/// Holds narrow values as their bits in a u32, and packs arrays of them, and of bool, into words. A store of part of a
/// word becomes atomics. A kernel that bitcasts f16 has none left, even where it is native.
Kernel pack_narrow_types(const Kernel& kernel, const Capabilities& capabilities, const NativeFeatures& native);

/// Holds each 64-bit integer as two u32, the low one first. The index type becomes i32.
Kernel split_wide_integers(const Kernel& kernel, const Capabilities& capabilities);

/// Splits loads and stores so that each memory can be an array of one vector type: that of its widest access, which
/// has at most 4 elements and 16 bytes. Memory with atomic or ordered accesses is left with scalar ones alone.
Kernel split_vectors(const Kernel& kernel, const Capabilities& capabilities, PartialAccess partial_access);

}  // namespace treadle::ir
