// The transcendental functions against <cmath> in long double: as the IR defines them, and on every device.
#include "base/math.h"

#include <cmath>
#include <numbers>
#include <random>

#include "base/format.h"
#include "ir/evaluate.h"
#include "ir/passes/passes.h"
#include "ir/trace.h"
#include "support/devices.h"
#include "support/launch.h"

namespace treadle::testing {
namespace {

using kernel::Value;
using Exact = long double;

constexpr int workgroup_size = 64;

struct Function {
  const char* name;
  Value (*traced)(const Value& x, const Value& y);
  Exact (*exact)(Exact x, Exact y);
  double ulps;
  double busy_range;  ///< Half the samples lie within this of 0; the rest have random bits.
};

#define FUNCTION(name, ...)                                                                 \
  #name, [](const Value& x, [[maybe_unused]] const Value& y) { return name(__VA_ARGS__); }, \
      [](Exact x, [[maybe_unused]] Exact y) { return std::name(__VA_ARGS__); }

const Function functions[] = {
    {FUNCTION(exp, x), 4, 750},     {FUNCTION(log, x), 3, 4},      {FUNCTION(sin, x), 4, 20},
    {FUNCTION(cos, x), 4, 20},      {FUNCTION(tanh, x), 4, 4},     {FUNCTION(erf, x), 3, 7},
    {FUNCTION(pow, x, y), 3, 3},    {FUNCTION(pow, x, 3.0), 2, 3}, {FUNCTION(pow, x, 4.0), 3, 3},
    {FUNCTION(pow, x, -1.0), 3, 3}, {FUNCTION(pow, x, 0.5), 3, 3},
};

/// Arguments and results, as the bytes of one type.
struct Samples {
  DType dtype;
  std::vector<char> x;
  std::vector<char> y;
  std::vector<char> results;

  int64_t size() const { return std::ssize(x) / byte_width(dtype); }
  double least_normal() const { return dtype == DType::f32 ? 0x1p-126 : 0x1p-1022; }
  double read(const std::vector<char>& from, int64_t i) const {
    return Scalar::read(dtype, from.data(), i).to_double();
  }

  void add(double first, double second) {
    const int64_t i = size();
    for (std::vector<char>* bytes : {&x, &y, &results}) bytes->resize((i + 1) * byte_width(dtype), 0x55);
    Scalar::from_double(dtype, first).write(x.data(), i);
    Scalar::from_double(dtype, second).write(y.data(), i);
  }
};

Samples make_samples(const Function& function, DType dtype, int count) {
  Samples samples{dtype};
  const double special[] = {0,   1,      2,      3,    0.5,   2.5,    88.72,    88.73,
                            104, 709.78, 709.79, 1e30, 1e-40, 1e-310, infinity, NAN};
  for (const double x : special) {
    for (const double y : special) {
      for (const int signs : {0, 1, 2, 3}) samples.add(signs % 2 == 0 ? x : -x, signs < 2 ? y : -y);
    }
  }
  // The nearest that each type comes to a multiple of pi / 2.
  samples.add(std::ldexp(16367173.0, 72), 1);
  samples.add(std::ldexp(6381956970095103.0, 797), 1);
  for (int i = 1; i < 64; ++i) samples.add(i * std::numbers::pi / 4, i);

  std::mt19937_64 random(1);
  const auto uniform = [&](double range) { return std::uniform_real_distribution(-range, range)(random); };
  for (int i = 0; i < count; ++i) {
    const double x =
        i % 2 == 0 ? uniform(function.busy_range / (1 + i % 8)) : Scalar::from_bits(dtype, random()).to_double();
    // Exponents that spread the power over the type's whole range.
    const double y = uniform(-1.1 * std::log(samples.least_normal())) / std::log(std::abs(x));
    samples.add(x, i % 3 == 0 ? std::round(y) : y);
  }
  return samples;
}

double error_in_ulps(double got, Exact exact, const Samples& samples) {
  const double rounded = Scalar::from_double(samples.dtype, static_cast<double>(exact)).to_double();
  if (std::isnan(rounded) || std::isnan(got)) return std::isnan(rounded) == std::isnan(got) ? 0 : infinity;
  if (std::signbit(got) != std::signbit(rounded)) return infinity;
  if (std::isinf(rounded) || exact == 0) return got == rounded ? 0 : infinity;
  const int exponent = std::max(std::ilogb(exact), std::ilogb(samples.least_normal()));
  return static_cast<double>(std::ldexp(std::abs(got - exact), (samples.dtype == DType::f32 ? 23 : 52) - exponent));
}

void expect_accurate(const Function& function, const Samples& samples, bool may_flush) {
  const auto is_subnormal = [&](Exact value) { return value != 0 && std::abs(value) < samples.least_normal(); };
  double worst = 0;
  std::string where;
  for (int64_t i = 0; i < samples.size(); ++i) {
    const double x = samples.read(samples.x, i);
    const double y = samples.read(samples.y, i);
    const double got = samples.read(samples.results, i);
    const Exact exact = function.exact(x, y);
    if (may_flush && (is_subnormal(x) || is_subnormal(y) || (is_subnormal(exact) && got == 0))) continue;
    if (const double error = error_in_ulps(got, exact, samples); error > worst) {
      worst = error;
      where = formatted("({}, {}) gave {}, not {}", x, y, got, static_cast<double>(exact));
    }
  }
  EXPECT_LE(worst, function.ulps) << function.name << " of " << to_string(samples.dtype) << where;
}

void trace_function(const kernel::Builder& k, const Function& function, DType dtype, int64_t count) {
  const kernel::Index i = k.global_index();
  const Value x = k.global(0, dtype, count).load(i, i < count);
  const Value y = k.global(1, dtype, count).load(i, i < count);
  k.global(2, dtype, count).store(i, function.traced(x, y), i < count);
}

/// Runs the lowered arithmetic with exactly the meaning that the IR gives it.
void interpret(const Function& function, Samples& samples) {
  const ir::Capabilities capabilities{.float64 = true};
  const auto body = [&](const kernel::Builder& k) { trace_function(k, function, samples.dtype, 1); };
  const ir::Kernel kernel = ir::lower(ir::trace("math", {}, DType::i32, capabilities, body), capabilities);
  std::vector<Scalar> values(kernel.instructions.size());
  for (int64_t i = 0; i < samples.size(); ++i) {
    for (const ir::Id id : kernel.body) {
      const ir::Instruction& step = kernel[id];
      ASSERT_FALSE(is_transcendental(step.op));
      Scalar operands[4];
      for (size_t j = 0; j < step.operands.size(); ++j) operands[j] = values[step.operands[j]];
      if (step.op == ir::Op::constant) {
        values[id] = step.constant();
      } else if (step.op == ir::Op::load) {
        values[id] =
            Scalar::read(samples.dtype, (kernel[step.operands[0]].attribute(0) == 0 ? samples.x : samples.y).data(), i);
      } else if (step.op == ir::Op::store) {
        operands[3].write(samples.results.data(), i);
      } else if (!step.operands.empty()) {
        values[id] = ir::evaluate(step.op, step.type.dtype, {operands, step.operands.size()});
      }
    }
  }
}

void run(device::Device& device, const Function& function, Samples& samples) {
  launch(device, {ceil_div(samples.size(), workgroup_size), workgroup_size}, {samples.x, samples.y, samples.results},
         [&](const kernel::Builder& k) { trace_function(k, function, samples.dtype, samples.size()); });
}

TEST(ExpandMath, IsAccurateDownToSubnormals) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const Function& function : functions) {
      Samples samples = make_samples(function, dtype, is_full_run() ? 50000 : 1000);
      interpret(function, samples);
      expect_accurate(function, samples, false);
    }
  }
}

TREADLE_DEVICE_SUITE(Math, DeviceTest);

TEST_P(Math, IsAccurate) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    if (dtype == DType::f64 && !capabilities().float64) continue;
    for (const Function& function : functions) {
      Samples samples = make_samples(function, dtype, is_full_run() ? 200000 : 4000);
      run(*device(), function, samples);
      expect_accurate(function, samples, true);
    }
  }
}

TEST_P(Math, PowersThatCanBeExactAre) {
  const Function power{FUNCTION(pow, x, y), 0};
  Samples samples{DType::f32};
  for (int base = -200; base <= 200; ++base) {
    for (int exponent = 0; exponent < 24 && std::abs(std::pow(base, exponent)) <= 0x1p24; ++exponent)
      samples.add(base, exponent);
  }
  run(*device(), power, samples);
  expect_accurate(power, samples, false);
}

}  // namespace
}  // namespace treadle::testing
