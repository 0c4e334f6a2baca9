#include <bit>
#include <cmath>
#include <limits>

#include "device/conformance.h"

namespace treadle::testing {
namespace {

using enum DType;

DType unsigned_of_width(int bits) { return bits == 8 ? u8 : bits == 16 ? u16 : bits == 32 ? u32 : u64; }

/// A finite f16 or bf16, decoded from its fields. The first infinite pattern gives the power of two above the rest.
double decode_half(DType dtype, uint32_t bits) {
  const int fraction_bits = dtype == f16 ? 10 : 7;
  const int bias = dtype == f16 ? 15 : 127;
  const int exponent = static_cast<int>(bits & 0x7FFF) >> fraction_bits;
  const uint32_t significand = (bits & ((1U << fraction_bits) - 1)) | (exponent > 0 ? 1U << fraction_bits : 0);
  return std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits) * (bits >= 0x8000 ? -1 : 1);
}

uint32_t infinity_bits(DType half) { return half == f16 ? 0x7C00 : 0x7F80; }

/// Every 64-bit integer and every double is a long double.
long double exact_value(const Scalar& scalar) {
  if (is_float(scalar.dtype)) return scalar.to_double();
  return is_signed_integer(scalar.dtype) ? static_cast<long double>(scalar.to_integer()) : scalar.bits;
}

Scalar expected_cast(const Scalar& from, DType to) {
  long double value = exact_value(from);
  if (to == boolean) return {to, value != 0 ? 1U : 0U};
  if (is_float(to)) return Scalar::from_double(to, to == f64 ? static_cast<double>(value) : static_cast<float>(value));
  if (is_float(from.dtype)) {
    const DType wide = compute_type(to);
    value = std::clamp(value, exact_value(Scalar::lowest(wide)), exact_value(Scalar::highest(wide)));
  }
  return Scalar::from_bits(to, std::isnan(value) ? 0 : static_cast<uint64_t>(static_cast<__int128_t>(value)));
}

std::vector<Scalar> edge_values(DType dtype) {
  std::vector<Scalar> edges{Scalar::lowest(dtype), Scalar::highest(dtype)};
  for (const int64_t integer : {0L, 1L, -1L, 127L, 128L, -129L, 256L, 32768L, 65519L, 65536L, 16777217L, 16777219L,
                                0x7FFFFFFFL, 0x80000000L, -0x80000001L, 1L << 32, (1L << 60) + (1L << 36) + 1})
    edges.push_back(Scalar::from_integer(dtype, integer));
  if (!is_float(dtype)) return edges;
  for (const double real : {-0.0, 0.1, 0.99, -0.99, 2.5, -300.7, 3e9, -3e9, 0x1p63, 1e19, -1e19, 1e30, std::nan("")})
    edges.push_back(Scalar::from_double(dtype, real));
  return edges;
}

TREADLE_DEVICE_SUITE(DeviceConversions, DeviceTest);

TEST_P(DeviceConversions, BetweenAllTypes) {
  std::vector<DType> types{boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32};
  if (capabilities().float64) types.push_back(f64);
  for (const DType from : types) {
    const std::vector<Scalar> edges = edge_values(from);
    const auto count = static_cast<int>(edges.size());
    std::vector<uint64_t> in(count), out(count * types.size(), poison);
    for (int i = 0; i < count; ++i) edges[i].write(in.data(), i);
    launch(*device(), {1, count}, {in, out}, [&](const Builder& k) {
      const Value value = k.global(0, from, count).load(k.local_index());
      for (size_t n = 0; n < types.size(); ++n) {
        const Value result = cast(value, types[n]);
        k.global(1, u64, out.size())
            .store(n * count + k.local_index(),
                   types[n] == boolean ? result : bitcast(result, unsigned_of_width(bit_width(types[n]))));
      }
    });
    for (size_t at = 0; at < out.size(); ++at) {
      const Scalar actual{types[at / count], out[at]};
      const Scalar expected = expected_cast(edges[at % count], actual.dtype);
      if (actual == expected || (std::isnan(actual.to_double()) && std::isnan(expected.to_double()))) continue;
      ADD_FAILURE() << formatted("{} {} as {} is {}, not {}", from, edges[at % count], actual.dtype, actual, expected);
    }
  }
}

TEST_P(DeviceConversions, WidensEveryHalf) {
  for (const DType half : {f16, bf16}) {
    std::vector<uint16_t> in = tabulate<uint16_t>(65536, [](int i) { return i; });
    std::vector<float> out(65536, poison);
    launch(*device(), {256, 256}, {in, out}, [&](const Builder& k) {
      k.global(1, f32, 65536).store(k.global_index(), k.global(0, half, 65536).load(k.global_index()));
    });
    for (uint32_t bits = 0; bits < 65536; ++bits) {
      const uint32_t magnitude = bits & 0x7FFF;
      const double expected = decode_half(half, bits) * (magnitude == infinity_bits(half) ? infinity : 1);
      if (magnitude > infinity_bits(half) ? std::isnan(out[bits]) : out[bits] == expected) continue;
      FAIL() << formatted("{} {:#x} widens to {}", half, bits, out[bits]);
    }
  }
}

TEST_P(DeviceConversions, NarrowsToTheNearestEvenHalf) {
  for (const DType half : {f16, bf16}) {
    std::vector<float> in;
    std::vector<uint16_t> expected;
    // Below 0x80, a bf16 is subnormal as a float too, and a device may flush it.
    for (uint32_t below = half == f16 ? 0 : 0x80; below < infinity_bits(half); below += below % 64 < 61 ? 5 : 1) {
      const uint32_t bits = below | (below % 3 == 0 ? 0x8000 : 0);
      const auto tie = static_cast<float>((decode_half(half, bits) + decode_half(half, bits + 1)) / 2);
      in.insert(in.end(), {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, 2 * tie)});
      for (const uint32_t nearest : {bits, bits + bits % 2, bits + 1}) expected.push_back(nearest);
    }
    const auto count = std::ssize(in);
    std::vector<uint16_t> out(count, 0xDEAD);
    launch(*device(), {ceil_div(count, 256), 256}, {in, out}, [&](const Builder& k) {
      const Index i = k.global_index();
      k.global(1, half, count).store(i, k.global(0, f32, count).load(i, i < count), i < count);
    });
    EXPECT_TRUE(same(out, expected)) << to_string(half);
  }
}

TEST_P(DeviceConversions, BitcastsKeepEveryBit) {
  std::vector<std::pair<DType, DType>> pairs{{i8, u8}, {i16, f16}, {u16, bf16}, {i32, f32}, {u32, i32}, {u64, i64}};
  if (capabilities().float64) pairs.emplace_back(i64, f64);
  for (const auto& types : pairs) {
    // With the second bit of each half clear, no float is a NaN, whose payload a device may change.
    std::vector<uint64_t> in = tabulate<uint64_t>(32, [](int i) { return scrambled(i) & 0xBFFFBFFFBFFFBFFF; });
    std::vector<uint64_t> there(32, poison), back(32, poison);
    const int count = 256 / byte_width(types.first);
    launch(*device(), {1, count}, {in, there, back}, [&](const Builder& k) {
      const Index i = k.local_index();
      const Buffer other = k.global(1, types.second, count);
      other.store(i, bitcast(k.global(0, types.first, count).load(i), types.second));
      k.global(2, types.first, count).store(i, bitcast(other.load(i), types.first));
    });
    EXPECT_TRUE(same(there, in)) << to_string(types.second);
    EXPECT_TRUE(same(back, in)) << to_string(types.second);
  }
}

}  // namespace
}  // namespace treadle::testing
