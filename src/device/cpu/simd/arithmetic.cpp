#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/arithmetic.cpp"
#include "device/cpu/simd/targets.h"
// After the targets.
#include "device/cpu/simd/elementwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

using ir::Op;

/// What floats share with unsigned integers, which also stand in for signed ones.
template <class T>
Routine sign_free_routine(Op op) {
  switch (op) {
    case Op::negate: return elementwise([](T a) -> T { return -a; });
    case Op::add: return elementwise([](T a, T b) -> T { return a + b; });
    case Op::subtract: return elementwise([](T a, T b) -> T { return a - b; });
    case Op::multiply: return elementwise([](T a, T b) -> T { return a * b; });
    case Op::equal: return elementwise([](T a, T b) { return a == b; });
    case Op::not_equal: return elementwise([](T a, T b) { return a != b; });
    default: internal_error("an operation has no routine");
  }
}

template <class T>
Routine order_routine(Op op) {
  switch (op) {
    case Op::min: return elementwise([](T a, T b) { return least(a, b); });
    case Op::max: return elementwise([](T a, T b) { return greatest(a, b); });
    case Op::less: return elementwise([](T a, T b) { return a < b; });
    case Op::less_equal: return elementwise([](T a, T b) { return a <= b; });
    default: return nullptr;
  }
}

template <class T>
Routine bit_routine(Op op) {
  switch (op) {
    case Op::bit_not: return elementwise([](T a) -> T { return ~a; });
    case Op::popcount: return elementwise([](T a) -> T { return std::popcount(a); });
    case Op::leading_zeros: return elementwise([](T a) -> T { return std::countl_zero(a); });
    case Op::bit_and: return elementwise([](T a, T b) -> T { return a & b; });
    case Op::bit_or: return elementwise([](T a, T b) -> T { return a | b; });
    case Op::bit_xor: return elementwise([](T a, T b) -> T { return a ^ b; });
    case Op::shift_left: return elementwise([](T a, T b) -> T { return a << (b & (8 * sizeof(T) - 1)); });
    case Op::fma: return elementwise([](T a, T b, T c) -> T { return a * b + c; });
    case Op::select: return elementwise([](uint32_t holds, T a, T b) { return holds != 0 ? a : b; });
    default: return sign_free_routine<T>(op);
  }
}

/// Never traps. Processors divide vectors only of floats, and a double is exact enough for 32 bits.
template <class T>
T quotient(T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);
  const T divisor = b == 0 || negates ? 1 : b;
  T result;
  if constexpr (sizeof(T) == 4) {
    result = static_cast<T>(static_cast<double>(a) / static_cast<double>(divisor));
  } else {
    result = a / divisor;
  }
  return negates ? static_cast<T>(Unsigned{0} - static_cast<Unsigned>(a)) : result;
}

template <class T, class Wide>
Routine integer_routine(Op op) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr int bits = 8 * sizeof(T);
  if (const Routine routine = order_routine<T>(op)) return routine;
  switch (op) {
    case Op::abs: return elementwise([](T a) -> Unsigned { return a > 0 ? a : -static_cast<Unsigned>(a); });
    case Op::divide: return elementwise([](T a, T b) { return quotient(a, b); });
    case Op::remainder:
      return elementwise([](T a, T b) -> Unsigned { return a - static_cast<Unsigned>(quotient(a, b)) * b; });
    case Op::multiply_high: return elementwise([](T a, T b) -> T { return Wide{a} * b >> bits; });
    case Op::shift_right: return elementwise([](T a, T b) -> T { return a >> (b & (bits - 1)); });
    default: return bit_routine<Unsigned>(op);
  }
}

template <class T>
Routine float_routine(Op op) {
  if (const Routine routine = order_routine<T>(op)) return routine;
  switch (op) {
    case Op::abs: return elementwise([](T a) { return std::abs(a); });
    case Op::floor: return elementwise([](T a) { return std::floor(a); });
    case Op::ceil: return elementwise([](T a) { return std::ceil(a); });
    case Op::trunc: return elementwise([](T a) { return std::trunc(a); });
    case Op::round: return elementwise([](T a) { return std::rint(a); });
    case Op::sqrt: return elementwise([](T a) { return std::sqrt(a); });
    case Op::is_nan: return elementwise([](T a) { return std::isnan(a); });
    case Op::divide: return elementwise([](T a, T b) { return a / b; });
    case Op::fma:
      // WebAssembly has no such instruction, and its C library's takes many times as long as rounding twice.
      return elementwise([](T a, T b, T c) { return HWY_ARCH_WASM ? a * b + c : std::fma(a, b, c); });
    default: return sign_free_routine<T>(op);
  }
}

}  // namespace

Routine find_arithmetic(Op op, DType dtype) {
  if (op == Op::select) return bit_width(dtype) == 64 ? bit_routine<uint64_t>(op) : bit_routine<uint32_t>(op);
  switch (dtype) {
    case DType::boolean:
      return op == Op::bit_not ? elementwise([](uint32_t a) { return a ^ 1; }) : bit_routine<uint32_t>(op);
    case DType::i32: return integer_routine<int32_t, int64_t>(op);
    case DType::u32: return integer_routine<uint32_t, uint64_t>(op);
    case DType::i64: return integer_routine<int64_t, __int128_t>(op);
    case DType::u64: return integer_routine<uint64_t, __uint128_t>(op);
    case DType::f32: return float_routine<float>(op);
    default: return float_routine<double>(op);
  }
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

Routine arithmetic_routine(InstructionSet set, ir::Op op, DType dtype) {
  if (op >= ir::Op::fast_exp2 && op <= ir::Op::pow) return math_routine(set, op);
  return TREADLE_COMPILED_FOR(set, find_arithmetic)(op, dtype);
}

}  // namespace treadle::device::cpu
#endif
