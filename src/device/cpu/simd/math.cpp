// The float32 transcendentals that networks use most, each as one step. The rest are expanded into many.
// The polynomials are minimax fits on the ranges given, each with an error under 4e-8.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/math.cpp"
#include "device/cpu/simd/targets.h"
// After the targets.
#include "device/cpu/simd/elementwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

using ir::Op;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float log2_e = 1.44269504F;
/// ln 2 in two parts. The first is short enough for its product with an exponent to be exact.
constexpr float ln2_high = 0.693359375F;
constexpr float ln2_low = -2.12194440e-4F;
/// Adding this to a small float rounds it to an integer, which is left in the low bits.
constexpr float rounder = 0x1.8p23F;

float multiply_add(float a, float b, float c) {
#if HWY_NATIVE_FMA
  return std::fma(a, b, c);
#else
  return a * b + c;
#endif
}

/// The coefficients start with the highest power's.
template <class... Coefficients>
float polynomial(float x, float sum, Coefficients... rest) {
  ((sum = multiply_add(sum, x, rest)), ...);
  return sum;
}

float clamped(float x, float lowest, float highest) {
  x = x < lowest ? lowest : x;
  return x > highest ? highest : x;
}

/// e^r, for r within ln 2 / 2 of zero.
float exp_near_zero(float r) {
  return polynomial(r, 0.00138146023F, 0.00836871564F, 0.041668389F, 0.166665211F, 0.49999994F, 1.0F, 1.0F);
}

/// 2^n, where `rounded` is n + `rounder` and the result is a normal number.
float power_of_two(float rounded) { return std::bit_cast<float>((std::bit_cast<uint32_t>(rounded) + 127) << 23); }

/// x * 2^n, in two steps so that it may overflow or become subnormal.
float scaled(float x, float n) {
  const float half = multiply_add(n, 0.5F, rounder);
  return x * power_of_two(half) * power_of_two(n - (half - rounder) + rounder);
}

/// e^x, where that is a normal number.
float exp_in_range(float x) {
  const float rounded = multiply_add(x, log2_e, rounder);
  const float n = rounded - rounder;
  return exp_near_zero(multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, x))) * power_of_two(rounded);
}

float exp(float x) {
  // Masked scores are common, and a product that underflows takes some processors a hundred cycles.
  const bool vanishes = x < -104.0F;
  x = clamped(vanishes ? 0.0F : x, -104.0F, 89.0F);
  const float n = multiply_add(x, log2_e, rounder) - rounder;
  const float result = scaled(exp_near_zero(multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, x))), n);
  return vanishes ? 0.0F : result;
}

float exp2(float x) {
  const bool vanishes = x < -126.0F;
  x = clamped(x, -126.0F, 129.0F);
  const float n = x + rounder - rounder;
  const float result = scaled(exp_near_zero((x - n) * 0.693147181F), n);
  return vanishes ? 0.0F : result;
}

template <bool is_binary>
float log(float x) {
  const bool is_subnormal = x < 0x1p-126F;
  const auto bits = std::bit_cast<uint32_t>(x * (is_subnormal ? 0x1p23F : 1.0F));
  // x = (1 + f) * 2^n, with f within 1/3 of zero.
  const uint32_t exponent_bits = (bits - std::bit_cast<uint32_t>(2.0F / 3)) & 0xFF800000U;
  const float f = std::bit_cast<float>(bits - exponent_bits) - 1;
  const float n = static_cast<float>(static_cast<int32_t>(exponent_bits) >> 23) - (is_subnormal ? 23.0F : 0.0F);
  const float series = polynomial(f, -0.129489571F, 0.14004758F, -0.121671557F, 0.140011609F, -0.166823059F,
                                  0.20010747F, -0.249997169F, 0.333332092F, -0.5F);
  const float log1p = multiply_add(series * f, f, f);
  float result =
      is_binary ? multiply_add(log1p, log2_e, n) : multiply_add(n, ln2_high, multiply_add(n, ln2_low, log1p));
  result = x == infinity ? x : result;
  result = x == 0 ? -infinity : result;
  return x >= 0 ? result : std::numeric_limits<float>::quiet_NaN();
}

float tanh(float x) {
  const float size = clamped(std::abs(x), 0.0F, 10.0F);
  const float square = size * size;
  const float series = polynomial(square, -0.0057170447F, 0.0206505861F, -0.0537434965F, 0.133314908F, -0.333332837F);
  const float near = multiply_add(series * square, size, size);
  const float far = 1 - 2 / (exp_in_range(2 * size) + 1);
  return std::copysign(size < 0.625F ? near : far, x);
}

float erf(float x) {
  const float size = clamped(std::abs(x), 0.0F, 4.0F);
  const float series = polynomial(size * size, -0.000566015602F, 0.00492478954F, -0.0267177075F, 0.112804115F,
                                  -0.376123548F, 0.128379121F);
  const float log_of_rest =
      polynomial(size - 1, -0.00115041947F, 0.00902600307F, -0.0410259105F, -0.843226969F, -2.63895845F, -1.84960556F);
  const float far = 1 - exp_in_range(log_of_rest);
  return std::copysign(size < 1 ? multiply_add(series, size, size) : far, x);
}

}  // namespace

Routine find_math(Op op) {
  switch (op) {
    case Op::fast_exp2: return elementwise([](float a) { return exp2(a); });
    case Op::fast_log2: return elementwise([](float a) { return log<true>(a); });
    case Op::fast_reciprocal: return elementwise([](float a) { return 1 / a; });
    case Op::exp: return elementwise([](float a) { return exp(a); });
    case Op::log: return elementwise([](float a) { return log<false>(a); });
    case Op::tanh: return elementwise([](float a) { return tanh(a); });
    case Op::erf: return elementwise([](float a) { return erf(a); });
    default: internal_error("a function has no routine");
  }
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

bool has_math_routine(ir::Op op, DType dtype) {
  using ir::Op;
  return dtype == DType::f32 && (op == Op::exp || op == Op::log || op == Op::tanh || op == Op::erf);
}

Routine math_routine(InstructionSet set, ir::Op op) { return TREADLE_COMPILED_FOR(set, find_math)(op); }

}  // namespace treadle::device::cpu
#endif
