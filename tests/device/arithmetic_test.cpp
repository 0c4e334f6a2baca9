#include <bit>
#include <cmath>
#include <limits>

#include "device/conformance.h"

namespace treadle::testing {
namespace {

using Operands = const Value&;
using Wide = __int128_t;

constexpr int workgroup_size = 64;

/// Other devices may flush subnormals, split an fma, and round quotients and roots a little wrongly.
bool rounds_exactly(std::string_view device) {
  return device.starts_with("cpu") || device.starts_with("cuda") || device.starts_with("hip");
}

template <class Number>
struct Operation {
  const char* name;
  Value (*on_device)(Operands a, Operands b, Operands c);
  Number (*on_host)(Number a, Number b, Number c);
  int loose_ulps = 0;  ///< Allowed only where the device need not round exactly.
};

// Most operations are spelt alike on both sides.
#define OPERATION(device, host)                                                                                   \
  {#device, [](Operands a, [[maybe_unused]] Operands b, [[maybe_unused]] Operands c) -> Value { return device; }, \
   [](Number a, [[maybe_unused]] Number b, [[maybe_unused]] Number c) -> Number { return host; }}
#define ALIKE(expression) OPERATION(expression, expression)

/// Every pair of `edges`, with a third operand beside it, through every operation. Results are by operation.
template <class T, class Number>
std::vector<T> run_pairs(device::Device& device, std::vector<T> edges,
                         const std::vector<Operation<Number>>& operations) {
  const auto count = std::ssize(edges);
  const int64_t pairs = count * count;
  std::vector<T> results(pairs * operations.size(), static_cast<T>(poison));
  launch(device, {ceil_div(pairs, workgroup_size), workgroup_size}, {edges, results}, [&](const Builder& k) {
    const Buffer in = k.global(0, dtype_of<T>(), count);
    const Buffer out = k.global(1, dtype_of<T>(), results.size());
    const Index i = k.global_index();
    for (size_t n = 0; n < operations.size(); ++n) {
      const Value result =
          operations[n].on_device(in.load(i / count % count), in.load(i % count), in.load((i / count + i) % count));
      out.store(n * pairs + i, result, i < pairs);
    }
  });
  return results;
}

/// The host works in 128 bits, where nothing overflows, and wraps afterwards.
template <class T>
void check_integers(device::Device& device) {
  using Number = Wide;
  using Unsigned = std::make_unsigned_t<T>;
  static constexpr int bits = sizeof(T) * 8;
  static constexpr T lowest = std::numeric_limits<T>::min();
  static constexpr auto divisor = [](Operands b) { return select(equal(b, 0) | equal(b, -1), 3, b); };
  static constexpr auto host_divisor = [](Wide b) { return b == 0 || b == static_cast<T>(-1) ? 3 : b; };
  static constexpr auto product = [](Wide a, Wide b) { return static_cast<__uint128_t>(a) * b; };
  const std::vector<Operation<Wide>> operations{
      ALIKE(a + b),
      ALIKE(a - b),
      ALIKE(-a),
      ALIKE(~a),
      ALIKE(a & b),
      ALIKE(a | b),
      ALIKE(a ^ b),
      ALIKE(a < b),
      ALIKE(a <= b),
      ALIKE(a / 7),
      ALIKE(a % 10),
      ALIKE(a / 8),
      ALIKE(a << 5),
      ALIKE(a >> (bits - 1)),
      ALIKE(a << (b & (bits - 1))),
      ALIKE(a >> (b & (bits - 1))),
      OPERATION(a * b, product(a, b)),
      OPERATION(fma(a, b, c), product(a, b) + c),
      OPERATION(multiply_high(a, b), product(a, b) >> bits),
      OPERATION(a / divisor(b), a / host_divisor(b)),
      OPERATION(a % divisor(b), a % host_divisor(b)),
      OPERATION(select(equal(b, 0) | equal(a, lowest), 1, a / b), b == 0 || a == lowest ? 1 : a / b),
      OPERATION(abs(a), a < 0 ? -a : a),
      OPERATION(min(a, b), std::min(a, b)),
      OPERATION(max(a, b), std::max(a, b)),
      OPERATION(equal(a, b), a == b),
      OPERATION(not_equal(a, b), a != b),
      OPERATION(select(a < b, a, c), a < b ? a : c),
      OPERATION(popcount(a), std::popcount(static_cast<Unsigned>(a))),
      OPERATION(leading_zeros(a), std::countl_zero(static_cast<Unsigned>(a))),
      ALIKE((a < b) & (b < c)),
      ALIKE((a < b) | (b < c)),
      ALIKE((a < b) ^ (b < c)),
      OPERATION(~(a < b), !(a < b)),
      OPERATION(equal(a < b, b < c), (a < b) == (b < c)),
      OPERATION(select(a < b, b < c, a < c), a < b ? b < c : a < c),
  };
  std::vector<T> edges{lowest, static_cast<T>(lowest + 1), std::numeric_limits<T>::max()};
  for (const int64_t edge : {0L, 1L, -1L, 2L, -7L, 31L, 32L, 33L, 65535L, 65536L, 0x80000000L, 0xFFFFFFFFL, 1L << 32})
    edges.push_back(static_cast<T>(edge));
  for (int i = 0; i < 5; ++i) edges.push_back(static_cast<T>(scrambled(i) >> 5 * i));

  const std::vector<T> results = run_pairs(device, edges, operations);
  const size_t count = edges.size();
  for (size_t n = 0; n < operations.size(); ++n) {
    for (size_t i = 0; i < count * count; ++i) {
      const T a = edges[i / count], b = edges[i % count], c = edges[(i / count + i) % count];
      const auto expected = static_cast<T>(operations[n].on_host(a, b, c));
      if (results[n * count * count + i] == expected) continue;
      ADD_FAILURE() << formatted("{} of {}, {}, {} is {}, not {}", operations[n].name, a, b, c,
                                 results[n * count * count + i], expected);
      break;
    }
  }
}

template <class Real>
bool is_within(Real actual, Real expected, int ulps) {
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  return actual == expected ||
         (std::isfinite(expected) &&
          std::abs(actual - expected) <= ulps * std::numeric_limits<Real>::epsilon() * std::abs(expected));
}

template <class Number>
void check_reals(device::Device& device, bool exact) {
  using Limits = std::numeric_limits<Number>;
  const auto loosely = [](Operation<Number> operation) {
    operation.loose_ulps = 3;
    return operation;
  };
  std::vector<Operation<Number>> operations{
      ALIKE(a + b),
      ALIKE(a - b),
      ALIKE(a * b),
      ALIKE(-a),
      ALIKE(a < b),
      ALIKE(a <= b),
      loosely(ALIKE(a / b)),
      loosely(OPERATION(sqrt(a), std::sqrt(a))),
      OPERATION(abs(a), std::abs(a)),
      OPERATION(floor(a), std::floor(a)),
      OPERATION(ceil(a), std::ceil(a)),
      OPERATION(trunc(a), std::trunc(a)),
      OPERATION(round(a), std::nearbyint(a)),
      OPERATION(is_nan(a), std::isnan(a)),
      OPERATION(equal(a, b), a == b),
      OPERATION(not_equal(a, b), a != b),
      OPERATION(min(a, b), std::isunordered(a, b) ? Limits::quiet_NaN() : std::min(a, b)),
      OPERATION(max(a, b), std::isunordered(a, b) ? Limits::quiet_NaN() : std::max(a, b)),
      OPERATION(select(a < b, c, -infinity), a < b ? c : -Limits::infinity()),
      OPERATION(fma(a, -4, c), a * -4 + c),
  };
  std::vector<Number> edges{0,
                            -Number{0},
                            1,
                            -1,
                            0.5,
                            -0.5,
                            1.5,
                            2.5,
                            -3.5,
                            3,
                            8388607.5,
                            Number(0.1),
                            Number(-1e15),
                            Number(1e-15),
                            1 + Limits::epsilon(),
                            Limits::infinity(),
                            -Limits::infinity(),
                            Limits::quiet_NaN()};
  if (exact) {
    operations.back() = OPERATION(fma(a, b, c), std::fma(a, b, c));
    operations.push_back(ALIKE(a * b + c));
    edges.insert(edges.end(), {Limits::max(), Limits::min(), Limits::denorm_min(), -1 - 2 * Limits::epsilon()});
  }

  const std::vector<Number> results = run_pairs(device, edges, operations);
  const size_t count = edges.size();
  for (size_t n = 0; n < operations.size(); ++n) {
    for (size_t i = 0; i < count * count; ++i) {
      const Number a = edges[i / count], b = edges[i % count], c = edges[(i / count + i) % count];
      const Number expected = operations[n].on_host(a, b, c);
      if (is_within(results[n * count * count + i], expected, exact ? 0 : operations[n].loose_ulps)) continue;
      ADD_FAILURE() << formatted("{} of {}, {}, {} is {}, not {}", operations[n].name, a, b, c,
                                 results[n * count * count + i], expected);
      break;
    }
  }
}

TREADLE_DEVICE_SUITE(DeviceArithmetic, DeviceTest);

TEST_P(DeviceArithmetic, Int32) { check_integers<int32_t>(*device()); }
TEST_P(DeviceArithmetic, Uint32) { check_integers<uint32_t>(*device()); }
TEST_P(DeviceArithmetic, Int64) { check_integers<int64_t>(*device()); }
TEST_P(DeviceArithmetic, Uint64) { check_integers<uint64_t>(*device()); }
/// Resizing and quantising round such quotients to integers, so an error in the last bit would change whole results.
TEST_P(DeviceArithmetic, QuotientsThatFitAreExact) {
  using Number = float;
  std::vector<float> numbers;
  for (int i = 1; i <= 100; ++i) numbers.push_back(static_cast<float>(i) * 0.5F);
  const std::vector<Operation<float>> operations{ALIKE(floor(a * b) / b), ALIKE(floor(a * 49) / 49)};
  const std::vector<float> results = run_pairs(*device(), numbers, operations);
  const size_t pairs = numbers.size() * numbers.size();
  for (size_t i = 0; i < results.size(); ++i) {
    const float a = numbers[i % pairs / numbers.size()];
    const float expected = operations[i / pairs].on_host(a, numbers[i % numbers.size()], 0);
    ASSERT_TRUE(is_within(results[i], expected, expected == a ? 0 : 3)) << results[i] << " is not " << expected;
  }
}

TEST_P(DeviceArithmetic, Float32) { check_reals<float>(*device(), rounds_exactly(device_name())); }

TEST_P(DeviceArithmetic, Float64) {
  if (!capabilities().float64) GTEST_SKIP() << "no float64";
  check_reals<double>(*device(), rounds_exactly(device_name()));
}

TEST_P(DeviceArithmetic, Approximations) {
  std::vector<float> in = tabulate<float>(64, [](int i) { return 0.03F + 0.37F * i; });
  std::vector<float> out(192, poison);
  launch(*device(), {1, 64}, {in, out}, [](const Builder& k) {
    const Value x = k.global(0, DType::f32, 64).load(k.local_index());
    int at = 0;
    for (const Value& y : {fast_exp2(x - 12), fast_log2(x), fast_reciprocal(x)})
      k.global(1, DType::f32, 192).store(k.local_index() * 3 + at++, y);
  });
  for (int i = 0; i < 64; ++i) {
    // The graphics standards let exp2 lose 3 + 2|x| ulp.
    const int exp2_ulps = rounds_exactly(device_name()) ? 2 : 3 + 2 * std::abs(in[i] - 12);
    EXPECT_TRUE(is_within(out[3 * i], std::exp2(in[i] - 12), exp2_ulps)) << in[i];
    EXPECT_NEAR(out[3 * i + 1], std::log2(in[i]), 0x1p-21 * std::max(1.0F, std::abs(std::log2(in[i]))));
    EXPECT_TRUE(is_within(out[3 * i + 2], 1 / in[i], 3)) << in[i];
  }
}

}  // namespace
}  // namespace treadle::testing
