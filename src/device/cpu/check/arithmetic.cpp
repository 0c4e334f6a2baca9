#include "device/cpu/check/arithmetic.h"

#include <bit>
#include <cmath>
#include <functional>

#include "base/scalar.h"

namespace treadle::device::cpu::check {
namespace {

using ir::Op;

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <class T>
T from_word(Word word) {
  return std::bit_cast<T>(static_cast<Bits<T>>(word));
}

template <class T>
Word to_word(T value) {
  if constexpr (sizeof(T) < 4) {
    return value;
  } else {
    return std::bit_cast<Bits<T>>(value);
  }
}

/// Applies a function of one to three `T`s, which captures nothing, to every lane.
template <class T, class Function>
LaneLoop each(Function /*function*/) {
  return [](Word* result, const Word* a, [[maybe_unused]] const Word* b, [[maybe_unused]] const Word* c, int lanes) {
    for (int i = 0; i < lanes; ++i) {
      if constexpr (std::is_invocable_v<Function, T>) {
        result[i] = to_word(Function{}(from_word<T>(a[i])));
      } else if constexpr (std::is_invocable_v<Function, T, T>) {
        result[i] = to_word(Function{}(from_word<T>(a[i]), from_word<T>(b[i])));
      } else {
        result[i] = to_word(Function{}(from_word<T>(a[i]), from_word<T>(b[i]), from_word<T>(c[i])));
      }
    }
  };
}

template <class T>
LaneLoop ordering_loop(Op op) {
  switch (op) {
    case Op::equal: return each<T>(std::equal_to<T>());
    case Op::not_equal: return each<T>(std::not_equal_to<T>());
    case Op::less: return each<T>(std::less<T>());
    case Op::less_equal: return each<T>(std::less_equal<T>());
    case Op::min: return each<T>([](T a, T b) { return a < b || std::isnan(a) ? a : b; });
    case Op::max: return each<T>([](T a, T b) { return a > b || std::isnan(a) ? a : b; });
    default: return nullptr;
  }
}

template <class T>
LaneLoop real_loop(Op op) {
  switch (op) {
    case Op::add: return each<T>(std::plus<T>());
    case Op::subtract: return each<T>(std::minus<T>());
    case Op::multiply: return each<T>(std::multiplies<T>());
    case Op::divide: return each<T>(std::divides<T>());
    case Op::fma: return each<T>([](T a, T b, T c) { return std::fma(a, b, c); });
    case Op::negate: return each<T>(std::negate<T>());
    case Op::abs: return each<T>([](T a) { return std::abs(a); });
    case Op::round: return each<T>([](T a) { return std::rint(a); });
    case Op::fast_exp2: return each<T>([](T a) { return std::exp2(a); });
    case Op::fast_reciprocal: return each<T>([](T a) { return 1 / a; });
    default: return ordering_loop<T>(op);
  }
}

template <class T>
LaneLoop integer_loop(Op op) {
  using U = Bits<T>;
  static constexpr int bits = sizeof(T) * 8;
  switch (op) {
    case Op::add: return each<U>(std::plus<U>());
    case Op::subtract: return each<U>(std::minus<U>());
    case Op::multiply: return each<U>(std::multiplies<U>());
    case Op::multiply_high: return each<T>([](T a, T b) -> U { return static_cast<__uint128_t>(a) * b >> bits; });
    case Op::bit_and: return each<U>(std::bit_and<U>());
    case Op::bit_or: return each<U>(std::bit_or<U>());
    case Op::bit_xor: return each<U>(std::bit_xor<U>());
    case Op::shift_left: return each<U>([](U a, U b) { return a << (b & (bits - 1)); });
    case Op::shift_right: return each<T>([](T a, T b) { return a >> (b & (bits - 1)); });
    default: return ordering_loop<T>(op);
  }
}

LaneLoop copy_loop() {
  return each<Word>([](Word a) { return a; });
}

LaneLoop cast_loop(DType from, DType to) {
  using enum DType;
  if (from == f16 && to == f32) return each<Word>([](Word a) { return f16_to_float(a); });
  if (from == bf16 && to == f32) return each<Word>([](Word a) { return bf16_to_float(a); });
  if (from == f32 && to == f16) return each<float>([](float a) { return float_to_f16(a); });
  if (from == f32 && to == bf16) return each<float>([](float a) { return float_to_bf16(a); });
  if (from == i32 && to == f32) return each<int32_t>([](int32_t a) { return static_cast<float>(a); });
  if (from == i32 && to == i64) return each<int32_t>([](int64_t a) { return a; });
  const bool is_whole = is_integer(from) && is_integer(to) && bit_width(from) == bit_width(to);
  return is_whole || (from == boolean && is_integer(to)) ? copy_loop() : nullptr;
}

}  // namespace

LaneLoop find_lane_loop(Op op, DType operand, DType result) {
  if (op == Op::cast) return cast_loop(operand, result);
  if (op == Op::bitcast) return copy_loop();
  if (op == Op::select) return each<Word>([](Word condition, Word a, Word b) { return condition != 0 ? a : b; });
  switch (operand) {
    case DType::f32: return real_loop<float>(op);
    case DType::f64: return real_loop<double>(op);
    case DType::i32: return integer_loop<int32_t>(op);
    case DType::i64: return integer_loop<int64_t>(op);
    case DType::u64: return integer_loop<uint64_t>(op);
    default: return integer_loop<uint32_t>(op);
  }
}

}  // namespace treadle::device::cpu::check
