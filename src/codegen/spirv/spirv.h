#pragma once

#include <cstdint>
#include <vector>

#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::spirv {

/// Where a driver keeps a lane's part of one type of fragment.
struct FragmentOrder {
  ir::Type type;
  std::vector<uint32_t> places;  ///< For each element, as `ir::fragment_position` numbers them.
};

/// What a Vulkan 1.3 device may offer besides its `Capabilities`.
struct Target {
  bool small_types = false;  ///< 8- and 16-bit integers and f16, in every kind of memory.
  bool int64 = false;
  bool shared_views = false;    ///< Shared memory may be read as several types, and so in vectors.
  bool long_grids = false;      ///< One axis takes 2^31 - 1 workgroups. If not, dispatch an `ir::folded_grid`.
  bool exact_division = false;  ///< Of f32, and its square root. Vulkan allows them an error of some ulp.
  int push_constant_bytes = 128;

  // The widths of floats that each behaviour can be asked of, as a sum of 16, 32 and 64.
  int keeps_special_values = 0;  ///< NaN, infinities and negative zero.
  int keeps_subnormals = 0;
  int rounds_to_even = 0;

  std::vector<FragmentOrder> fragment_orders;  ///< A type that is not listed keeps its elements in order.
};

/// A compute shader named "main". Buffer i is binding i of set 0. The scalars follow each other as 32-bit words, in
/// push constants if they fit and else in one more binding.
struct Shader {
  std::vector<uint32_t> words;
  bool uses_subgroups = false;  ///< They must have the capabilities' width, and be full where the workgroup allows.
};

/// Runs every pass on a traced kernel, and emits it.
Shader compile(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target);

}  // namespace treadle::spirv
