#pragma once

// The part of Metal's standard library that Treadle's kernels use, with the specification's signatures. As C++ for
// OpenCL it has Metal's address spaces, and serves to check a source. As plain C++ it serves to run one.
#ifdef __OPENCL_CPP_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define device __global
#define threadgroup __local
#define thread __private
// OpenCL has types of these names.
#define atomic_int metal_atomic_int
#define atomic_uint metal_atomic_uint
#define ON_HOST(...) ;
// Metal has no double, nor its literals.
#pragma clang poison double
#else
#include "invocation.h"
#define device
#define threadgroup
#define thread
#define constant const
#define kernel
#define ON_HOST(...) \
  {                  \
    __VA_ARGS__;     \
  }
using half = _Float16;
#endif

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;

struct bfloat {
  ushort bits;

  operator float() const ON_HOST(return stand_in::from_bfloat(bits))
};

struct ulong2 {
  ulong2(ulong x, ulong y) : x(x), y(y) {}

  ulong x;
  ulong y;
};

template <class To, class From>
To as_type(From x) {
  static_assert(sizeof(To) == sizeof(From));
  return __builtin_bit_cast(To, x);
}

namespace metal {

inline float fabs(float x) ON_HOST(return __builtin_fabsf(x));
inline float floor(float x) ON_HOST(return __builtin_floorf(x));
inline float ceil(float x) ON_HOST(return __builtin_ceilf(x));
inline float trunc(float x) ON_HOST(return __builtin_truncf(x));
inline float rint(float x) ON_HOST(return __builtin_rintf(x));
inline float sqrt(float x) ON_HOST(return __builtin_sqrtf(x));
inline float exp2(float x) ON_HOST(return __builtin_exp2f(x));
inline float log2(float x) ON_HOST(return __builtin_log2f(x));
inline float fma(float a, float b, float c) ON_HOST(return __builtin_fmaf(a, b, c));

template <class T>
T popcount(T x) ON_HOST(return __builtin_popcount(x));
template <class T>
T clz(T x) ON_HOST(return x == 0 ? 32 : __builtin_clz(x));

enum class mem_flags : uchar { mem_none, mem_device, mem_threadgroup };
inline mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(uchar(a) | uchar(b)); }

inline void threadgroup_barrier(mem_flags) ON_HOST(stand_in::self->barrier());
inline void simdgroup_barrier(mem_flags) ON_HOST(stand_in::self->meet(nullptr));

#define METAL_SHUFFLES(T)                                                               \
  inline T simd_shuffle(T x, ushort lane) ON_HOST(return stand_in::read_lane(x, lane)); \
  inline T simd_shuffle_xor(T x, ushort mask) ON_HOST(return stand_in::read_lane(x, stand_in::lane() ^ mask));
METAL_SHUFFLES(int)
METAL_SHUFFLES(uint)
METAL_SHUFFLES(float)

enum memory_order : uchar { memory_order_relaxed };

template <class T>
struct atomic {
  T value;
};
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;

#define METAL_ATOMIC(name, updated)                            \
  template <class T>                                           \
  T atomic_##name##_explicit(atomic<T>* at, T x, memory_order) \
      ON_HOST(return stand_in::replace<T>(&at -> value, updated));
METAL_ATOMIC(fetch_add, uint(at->value) + uint(x))
METAL_ATOMIC(fetch_min, x < at->value ? x : at->value)
METAL_ATOMIC(fetch_max, x > at->value ? x : at->value)
METAL_ATOMIC(fetch_and, (at->value) & x)
METAL_ATOMIC(fetch_or, at->value | x)
METAL_ATOMIC(exchange, x)

/// Every other attempt fails for no reason, as a weak one may.
template <class T>
bool atomic_compare_exchange_weak_explicit(atomic<T>* at, thread T* expected, T x, memory_order, memory_order)
    ON_HOST(static unsigned attempts = 0; const bool succeeds = at->value == *expected && ++attempts % 2 == 0;
            *expected = stand_in::replace(&at->value, succeeds ? x : at->value); return succeeds);

/// A lane holds two neighbours in a row.
template <class T, int columns, int rows>
struct simdgroup_matrix {
  static_assert(columns == 8 && rows == 8);

  T held[2];
};

template <class T, int columns, int rows>
simdgroup_matrix<T, columns, rows> make_filled_simdgroup_matrix(T x) {
  return {{x, x}};
}

template <class T>
void simdgroup_load(thread simdgroup_matrix<T, 8, 8>& matrix, const threadgroup T* from, ulong stride, ulong2 origin,
                    bool transposed) ON_HOST(from += origin.y * stride + origin.x; for (uint i = 0; i < 2; ++i) {
  const uint row = stand_in::lane() / 4, column = stand_in::lane() % 4 * 2 + i;
  matrix.held[i] = from[transposed ? column * stride + row : row * stride + column];
});

template <class T>
void simdgroup_store(simdgroup_matrix<T, 8, 8> matrix, threadgroup T* to, ulong stride)
    ON_HOST(for (uint i = 0; i < 2; ++i)
                to[stand_in::lane() / 4 * stride + stand_in::lane() % 4 * 2 + i] = matrix.held[i]);

template <class T>
void simdgroup_multiply_accumulate(thread simdgroup_matrix<float, 8, 8>& result, simdgroup_matrix<T, 8, 8> a,
                                   simdgroup_matrix<T, 8, 8> b, simdgroup_matrix<float, 8, 8> sums)
    ON_HOST(const simdgroup_matrix<T, 8, 8> factors[]{a, b};
            result = stand_in::with_lanes(factors, [&](auto of) {
              const uint row = stand_in::lane() / 4, pair = stand_in::lane() % 4;
              for (uint k = 0; k < 8; ++k) {
                const float left = of(row * 4 + k / 2)[0].held[k % 2];
                for (uint i = 0; i < 2; ++i) sums.held[i] += left * float(of(k * 4 + pair)[1].held[i]);
              }
              return sums;
            }));

}  // namespace metal
