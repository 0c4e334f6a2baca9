// Every routine of every instruction set against the scalar definitions, and the transcendentals against float64.
#include <cmath>

#include <gtest/gtest.h>

#include "device/cpu/instruction_sets.h"
#include "ir/assembler.h"
#include "ir/evaluate.h"
#include "support/launch.h"

namespace treadle::testing {
namespace {

using ir::Op;
using Column = std::vector<Scalar>;

Column run(device::Device& device, Op op, DType result, const std::vector<Column>& operands) {
  const auto count = std::ssize(operands[0]);
  std::vector<std::vector<uint64_t>> arrays(operands.size() + 1, std::vector<uint64_t>(count));
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    for (int i = 0; i < count; ++i) operands[slot][i].write(arrays[slot].data(), i);
  }
  launch(device, {sym::ceil_div(count, 200), 200}, {arrays.begin(), arrays.end()}, [&](const kernel::Builder& b) {
    const kernel::Index i = b.global_index();
    ir::Instruction instruction{op, {result}};
    int slot = 0;
    for (const Column& column : operands)
      instruction.operands.push_back(b.global(slot++, column[0].dtype, count).load(i, i < count).id());
    b.global(slot, result, count).store(i, {b.assembler(), b.assembler().add(instruction)}, i < count);
  });
  Column results;
  for (int i = 0; i < count; ++i) results.push_back(Scalar::read(result, arrays.back().data(), i));
  return results;
}

Column edge_values(DType dtype) {
  Column values{Scalar::lowest(dtype), Scalar::highest(dtype)};
  for (const int64_t integer : {0L, 1L, -1L, 2L, -7L, 31L, 200L, 40000L, 0x7FFFFFFFL, -0x80000000L, 0x123456789ABCDEFL})
    values.push_back(Scalar::from_integer(dtype, integer));
  if (!is_float(dtype)) return values;
  for (const double real :
       {0.5, -1.5, 2.5, -0.3, 1e-40, 3e-8, 1e-6, 65519.0, 65520.0, 1.00048828125, 0x1p32, 0x1p63, -1e30, double{NAN}})
    values.push_back(Scalar::from_double(dtype, real));
  return values;
}

void expect_as_defined(device::Device& device, Op op, DType result, const std::vector<Column>& operands) {
  const Column results = run(device, op, result, operands);
  for (size_t i = 0; i < results.size(); ++i) {
    Column row;
    for (const Column& column : operands) row.push_back(column[i]);
    if ((op == Op::divide || op == Op::remainder) && is_integer(result) && row[1].bits == 0) continue;
    const Scalar expected = ir::evaluate(op, result, row);
    if (results[i] == expected || (std::isnan(expected.to_double()) && std::isnan(results[i].to_double()))) continue;
    FAIL() << formatted("{}: {} of {} {} gave {} {}, not {}", device.description().driver, op, row[0].dtype, row,
                        result, results[i], expected);
  }
}

TEST(CpuRoutines, ArithmeticIsAsDefined) {
  const std::vector common{Op::negate, Op::abs,   Op::add,       Op::subtract, Op::multiply,   Op::divide, Op::min,
                           Op::max,    Op::equal, Op::not_equal, Op::less,     Op::less_equal, Op::fma};
  const std::vector real{Op::floor, Op::ceil, Op::trunc, Op::round, Op::sqrt, Op::is_nan};
  const std::vector whole{Op::bit_not, Op::popcount, Op::leading_zeros, Op::remainder,  Op::multiply_high,
                          Op::bit_and, Op::bit_or,   Op::bit_xor,       Op::shift_left, Op::shift_right};
  for (const auto& device : cpu_devices()) {
    for (const DType dtype : {DType::i32, DType::u32, DType::i64, DType::u64, DType::f32, DType::f64}) {
      std::vector<Column> pairs(3);
      for (const Scalar& a : edge_values(dtype)) {
        for (const Scalar& b : edge_values(dtype)) {
          pairs[0].push_back(a);
          pairs[1].push_back(b);
        }
      }
      pairs[2].assign(pairs[1].rbegin(), pairs[1].rend());
      for (const auto& ops : {common, is_float(dtype) ? real : whole}) {
        for (const Op op : ops) {
          const DType result = is_comparison(op) || op == Op::is_nan ? DType::boolean : dtype;
          expect_as_defined(*device, op, result,
                            {pairs.begin(), pairs.begin() + (op < Op::add   ? 1
                                                             : op < Op::fma ? 2
                                                                            : 3)});
        }
      }
    }
  }
}

TEST(CpuRoutines, CastsAreAsDefined) {
  for (const auto& device : cpu_devices()) {
    for (auto from = DType::boolean; from <= DType::f64; from = DType(static_cast<int>(from) + 1)) {
      for (auto to = DType::boolean; to <= DType::f64; to = DType(static_cast<int>(to) + 1)) {
        const bool are_wide = compute_type(from) == from && compute_type(to) == to;
        if (are_wide || compute_type(from) == to || compute_type(to) == from)
          expect_as_defined(*device, Op::cast, to, {edge_values(from)});
      }
    }
  }
}

TEST(CpuRoutines, TranscendentalsAreWithinTwoAndAHalfUlp) {
  Column inputs = edge_values(DType::f32);
  for (uint64_t bits = 0; bits < uint64_t{1} << 32; bits += 1'000'003) inputs.push_back({DType::f32, bits});
  for (int i = -4000; i < 4000; ++i) inputs.push_back(Scalar::from_double(DType::f32, i * std::abs(i) * 8.1e-6));
  for (const auto& device : cpu_devices()) {
    for (const Op op : {Op::exp, Op::log, Op::tanh, Op::erf, Op::fast_exp2, Op::fast_log2}) {
      const Column results = run(*device, op, DType::f32, {inputs});
      for (size_t i = 0; i < inputs.size(); ++i) {
        const double exact = ir::evaluate(op, DType::f64, Column{inputs[i].cast(DType::f64)}).to_double();
        const double result = results[i].to_double();
        if (result == static_cast<float>(exact) || (std::isnan(exact) && std::isnan(result))) continue;
        if (op == Op::fast_exp2 && exact < 0x1p-126 && result == 0) continue;
        const double ulp = std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
        ASSERT_LE(std::abs(result - exact), 2.5 * ulp)
            << formatted("{}: {}({})", device->description().driver, op, inputs[i]);
      }
    }
  }
}

}  // namespace
}  // namespace treadle::testing
