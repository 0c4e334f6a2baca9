#pragma once

// What hiprtc declares for a kernel, as far as Treadle's use it.
#include "invocation.h"

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(size)

struct Position {
  unsigned x;
};
#define blockIdx (Position{stand_in::self->group})
#define threadIdx (Position{stand_in::self->local})

#define HOST_FUNCTION(name)                                     \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
// Apart from the C library's names, which the compiler knows.
namespace hip_math {
HOST_FUNCTION(fabs)
HOST_FUNCTION(floor)
HOST_FUNCTION(ceil)
HOST_FUNCTION(trunc)
HOST_FUNCTION(rint)
HOST_FUNCTION(sqrt)
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float exp2f(float x) { return __builtin_exp2f(x); }
inline float log2f(float x) { return __builtin_log2f(x); }
}  // namespace hip_math
using namespace hip_math;

inline unsigned __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }

inline void __syncthreads() { stand_in::self->barrier(); }
inline void __threadfence() {}
inline void __builtin_amdgcn_fence(int, const char*) {}
inline void __builtin_amdgcn_wave_barrier() { stand_in::self->meet(nullptr); }

template <class T>
T __shfl(T x, int lane) {
  return stand_in::read_lane(x, lane);
}
template <class T>
T __shfl_xor(T x, int mask) {
  return stand_in::read_lane(x, stand_in::lane() ^ mask);
}

#define HOST_ATOMIC(name, updated)            \
  template <class T>                          \
  T name(T* at, T x) {                        \
    return stand_in::replace<T>(at, updated); \
  }
HOST_ATOMIC(atomicAdd, x + *at)
HOST_ATOMIC(atomicMin, x < *at ? x : *at)
HOST_ATOMIC(atomicMax, x > *at ? x : *at)
HOST_ATOMIC(atomicAnd, (*at) & x)
HOST_ATOMIC(atomicOr, *at | x)
HOST_ATOMIC(atomicExch, x)
template <class T>
T atomicCAS(T* at, T expected, T x) {
  return stand_in::replace(at, *at == expected ? x : *at);
}

namespace stand_in {

struct Place {
  unsigned lane;
  unsigned element;
};

inline float widened(_Float16 x) { return x; }
inline float widened(short bits) { return from_bfloat(bits); }

/// A product of 16 x 16 matrices, from where AMD's manuals put an element of a factor and of the result.
template <class Factor, class Sums>
Sums matrix_product(Factor a, Factor b, Sums sums, Place (*in_factor)(unsigned line, unsigned k),
                    Place (*in_result)(unsigned row, unsigned column)) {
  struct Factors {
    Factor a;
    Factor b;
  };
  return with_lanes(Factors{a, b}, [&](auto of) {
    const unsigned column = lane() % 16;
    for (unsigned row = 0; row < 16; ++row) {
      const Place result = in_result(row, column);
      for (unsigned k = 0; k < 16 && result.lane == lane(); ++k) {
        const Place left = in_factor(row, k), right = in_factor(column, k);
        sums[result.element] += widened(of(left.lane).a[left.element]) * widened(of(right.lane).b[right.element]);
      }
    }
    return sums;
  });
}

template <unsigned run>
Place in_runs(unsigned line, unsigned along) {
  return {line + 16 * (along / run), along % run};
}

template <class Factor, class Sums>
Sums cdna_product(Factor a, Factor b, Sums sums, int, int, int) {
  return matrix_product(a, b, sums, in_runs<4>, [](unsigned row, unsigned column) { return in_runs<4>(column, row); });
}

/// Each half of the wave reads its own copy of the factors.
template <class Factor, class Sums>
Sums rdna3_product(Factor a, Factor b, Sums sums) {
  return matrix_product(
      a, b, sums, [](unsigned line, unsigned k) { return Place{line + (lane() & 16), k}; },
      [](unsigned row, unsigned column) { return Place{column + 16 * (row % 2), row / 2}; });
}

template <class Factor, class Sums>
Sums rdna4_product(Factor a, Factor b, Sums sums) {
  return matrix_product(a, b, sums, in_runs<8>, [](unsigned row, unsigned column) { return in_runs<8>(column, row); });
}

}  // namespace stand_in

#define __builtin_amdgcn_mfma_f32_16x16x16f16 stand_in::cdna_product
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k stand_in::cdna_product
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32 stand_in::rdna3_product
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32 stand_in::rdna3_product
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12 stand_in::rdna4_product
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12 stand_in::rdna4_product
