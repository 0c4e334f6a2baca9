// Compiles the file that HWY_TARGET_INCLUDE names once for each `InstructionSet`. Only Highway's headers are used: its
// own dispatch would need its library at run time. Like Highway's headers, this one is read again for each target.
#ifndef TREADLE_SIMD_TARGETS
#define TREADLE_SIMD_TARGETS

#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3)
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "device/cpu/simd/frame.h"
#include "device/cpu/simd/routines.h"

/// The copy of `function` that was compiled for an instruction set.
#define TREADLE_COMPILED_FOR(set, function) \
  pick_target(set, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function))

namespace treadle::device::cpu {

template <class Function>
Function pick_target(InstructionSet set, Function baseline, std::type_identity_t<Function> avx2,
                     std::type_identity_t<Function> avx512) {
  if (set >= InstructionSet::avx512 && avx512 != nullptr) return avx512;
  return set >= InstructionSet::avx2 && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace treadle::device::cpu

#endif

#include <hwy/foreach_target.h>
// It must come second.
#include <hwy/highway.h>
