#include <utility>

#include "device/conformance.h"

namespace treadle::testing {
namespace {

using enum DType;

TREADLE_DEVICE_SUITE(DeviceIndices, DeviceTest);

TEST_P(DeviceIndices, DivideRoundingDown) {
  const std::vector<int64_t> divisors{1, 2, 3, 7, 8, 10, 49, 641, 65535, 1000003, 0x7FFFFFFF};
  const Index start = sym::symbol("start");
  const Index divisor = sym::symbol("divisor", 1);
  for (const DType index_type : {i32, i64}) {
    const int64_t first = index_type == i32 ? 0x7FFFFF00 : (int64_t{1} << 61) + 12345;
    const auto dividends = [](auto i, auto from) {
      return std::vector<decltype(i)>{i, i - 70, i * 8000009, from + i, -from - i};
    };
    const int64_t each = 5 * 2 * (std::ssize(divisors) + 1);
    std::vector<int64_t> out(128 * each, poison), expected;
    const auto body = [&](const Builder& k) {
      std::vector<Index> all_divisors(divisors.begin(), divisors.end());
      all_divisors.push_back(divisor);
      Index at = k.global_index() * each;
      for (const Index& a : dividends(k.global_index(), start)) {
        for (const Index& b : all_divisors) {
          k.global(0, i64, out.size()).store(at, k.value(index_type, a / b));
          k.global(0, i64, out.size()).store(at + 1, k.value(index_type, a % b));
          at += 2;
        }
      }
    };
    launch(*device(), {2, 64}, {out}, body, {{"start", first}, {"divisor", 37}}, index_type);
    for (int64_t i = 0; i < 128; ++i) {
      for (const int64_t a : dividends(i, first)) {
        for (const int64_t b : divisors) expected.insert(expected.end(), {floor_div(a, b), floor_mod(a, b)});
        expected.insert(expected.end(), {floor_div(a, 37), floor_mod(a, 37)});
      }
    }
    EXPECT_TRUE(same(out, expected)) << to_string(index_type);
  }
}

TEST_P(DeviceIndices, ConditionsAndExtremes) {
  const Index n = sym::symbol("n");
  for (const DType index_type : {i32, i64}) {
    std::vector<int32_t> out = poisoned(100);
    const auto body = [&](const Builder& k) {
      const Index i = k.global_index();
      const Condition chosen = (within(i - 10, n / 2) && !equal(i % 3, 0)) || i >= n - 2;
      k.global(0, i32, n).store(i, select(chosen, min(i, n / 3) * 100, max(i - 50, -4)) + (i ^ 5), i < n);
    };
    launch(*device(), {ceil_div(n, 32), 32}, {out}, body, {{"n", 99}}, index_type);
    EXPECT_TRUE(same(out, tabulate(100, [](int i) {
                       const bool chosen = (i >= 10 && i < 59 && i % 3 != 0) || i >= 97;
                       return i == 99 ? poison : (chosen ? std::min(i, 33) * 100 : std::max(i - 50, -4)) + (i ^ 5);
                     })));
  }
}

TEST_P(DeviceIndices, MoreWorkgroupsThanOneAxisTakes) {
  constexpr int groups = 65535 + 1202;
  const Index n = sym::symbol("n");
  std::vector<int32_t> out = poisoned(2 * groups + 64);
  const auto body = [&](const Builder& k) {
    k.global(0, i32, 2 * n).store(k.global_index(), k.workgroup_index() * 3 + k.local_index());
  };
  launch(*device(), {n, 2}, {out}, body, {{"n", groups}});
  EXPECT_TRUE(same(out, tabulate(2 * groups + 64, [](int i) { return i < 2 * groups ? i / 2 * 3 + i % 2 : poison; })));
}

TEST_P(DeviceIndices, AnyWorkgroupSize) {
  for (const int size : {1, 7, 100, std::min(capabilities().max_workgroup_size, 1024)}) {
    std::vector<int32_t> out = poisoned(3 * size);
    launch(*device(), {3, size}, {out}, [&](const Builder& k) {
      k.global(0, i32, 3 * size).store(k.global_index(), k.workgroup_index() * 10000 + k.local_index());
    });
    EXPECT_TRUE(same(out, tabulate(3 * size, [&](int i) { return i / size * 10000 + i % size; }))) << size;
  }
}

TEST_P(DeviceIndices, ScalarArgumentsOfMixedWidths) {
  std::vector<int64_t> out(5, poison);
  const auto body = [](const Builder& k) {
    const Buffer result = k.global(0, i64, 5);
    result.store(0, k.scalar("a", i32));
    result.store(1, k.scalar("b", i64));
    result.store(2, k.scalar("c", f32) * 0.5);
    result.store(3, k.scalar("d", u32));
    k.scalar("unused", i32);
    result.store(4, k.scalar("e", u64));
  };
  launch(*device(), {1, 1}, {out}, body,
         {{"a", -5}, {"b", -(1L << 40) - 3}, {"c", 86}, {"d", 0xF0000001}, {"unused", 9}, {"e", (1L << 62) + 1}});
  EXPECT_TRUE(same(out, {-5, -(1L << 40) - 3, 43, 0xF0000001, (1L << 62) + 1}));
}

TREADLE_DEVICE_SUITE(DeviceControlFlow, DeviceTest);

/// Runs 2 workgroups of 48, and compares what each invocation gives with the host.
void check_each(device::Device& device, FunctionRef<Value(const Builder&, const Index&)> on_device,
                FunctionRef<int32_t(int)> on_host) {
  std::vector<int32_t> out = poisoned(96);
  launch(device, {2, 48}, {out},
         [&](const Builder& k) { k.global(0, i32, 96).store(k.global_index(), on_device(k, k.global_index())); });
  EXPECT_TRUE(same(out, tabulate(96, on_host)));
}

TEST_P(DeviceControlFlow, NestedDivergentBranches) {
  check_each(
      *device(),
      [](const Builder& k, const Index& i) {
        const Variable x = k.variable(Value(i));
        const Value before = x.get();
        k.when(
            i % 3 > 0, [&] { k.when(i % 2 > 0, [&] { x.set(x.get() * 10); }, [&] { x.set(-x.get()); }); },
            [&] { k.when(k.workgroup_index() > 0, [&] { x.set(7); }); });
        return x.get() + before * 1000;
      },
      [](int i) {
        return (i % 3 > 0 ? (i % 2 > 0 ? i * 10 : -i) : i >= 48 ? 7 : i) + i * 1000;
      });
}

TEST_P(DeviceControlFlow, LoopsOfDivergentLength) {
  check_each(
      *device(),
      [](const Builder& k, const Index& i) {
        const Variable sum = k.variable(0);
        k.loop(i % 7 - 2, [&](const Index& outer) {
          k.loop(outer + i % 3, [&](const Index& inner) { sum.set(sum.get() * 3 + Value(inner + outer)); });
          k.unrolled(2, [&](const Index& step) { sum.set(sum.get() % 1000 + step); });
        });
        return sum.get();
      },
      [](int i) {
        int sum = 0;
        for (int outer = 0; outer < i % 7 - 2; ++outer) {
          for (int inner = 0; inner < outer + i % 3; ++inner) sum = sum * 3 + inner + outer;
          sum = sum % 1000 + 1;
        }
        return sum;
      });
}

TEST_P(DeviceControlFlow, VariablesSwapInALoop) {
  check_each(
      *device(),
      [](const Builder& k, const Index& i) {
        const Variable a = k.variable(Value(i));
        const Variable b = k.variable(1);
        const Variable odd = k.variable(k.value(boolean, 0));
        k.loop(i % 11, [&](const Index&) {
          const Value old_a = a.get(), old_b = b.get();
          b.set(old_a + old_b);
          a.set(old_b);
          odd.set(~odd.get());
        });
        return select(odd.get(), a.get(), -b.get());
      },
      [](int i) {
        int a = i, b = 1;
        for (int step = 0; step < i % 11; ++step) a = std::exchange(b, a + b);
        return i % 11 % 2 != 0 ? a : -b;
      });
}

TEST_P(DeviceControlFlow, InvocationsLeaveARepeatSeparately) {
  check_each(
      *device(),
      [](const Builder& k, const Index& i) {
        const Variable steps = k.variable(0);
        k.when(i > 1, [&] {
          const Variable x = k.variable(Value(i));
          k.do_while([&] {
            k.when(equal(x.get() & 1, 0), [&] { x.set(x.get() >> 1); }, [&] { x.set(x.get() * 3 + 1); });
            steps.set(steps.get() + 1);
            return x.get() > 1;
          });
        });
        return steps.get();
      },
      [](int x) {
        int steps = 0;
        for (; x > 1; ++steps) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
        return steps;
      });
}

TEST_P(DeviceControlFlow, LongLoopsRunToTheirEnd) {
  std::vector<uint32_t> out(1);
  const auto body = [](const Builder& k) {
    const Variable x = k.variable(k.value(u32, 1));
    k.loop(sym::symbol("n"), [&](const Index& i) { x.set(x.get() * 5 + i); });
    k.global(0, u32, 1).store(0, x.get());
  };
  launch(*device(), {1, 1}, {out}, body, {{"n", 70000}});
  uint32_t expected = 1;
  for (uint32_t i = 0; i < 70000; ++i) expected = expected * 5 + i;
  EXPECT_EQ(out[0], expected);
}

TREADLE_DEVICE_SUITE(DeviceSubgroups, DeviceTest);

TEST_P(DeviceSubgroups, Shuffles) {
  const int width = capabilities().subgroup_width;
  if (width == 0) GTEST_SKIP() << "no subgroups";
  std::vector<DType> types{i32, u32, f32, i64, boolean};
  if (capabilities().float64) types.push_back(f64);
  for (const DType dtype : types) {
    const int64_t scale = bit_width(dtype) == 64 ? 0x100000001 : 3;
    std::vector<int64_t> out(4 * 256, poison);
    launch(*device(), {2, 128}, {out}, [&](const Builder& k) {
      const Value mine = cast(k.value(i64, k.global_index() % 37) * scale, dtype);
      Index at = k.global_index() * 4;
      for (const Value& other : {shuffle(mine, width - 1), shuffle(mine, (k.lane_index() * 3 + 1) % width),
                                 shuffle_xor(mine, 1), shuffle_xor(mine, width / 2)}) {
        k.global(0, i64, out.size()).store(at, other);
        at += 1;
      }
    });
    EXPECT_TRUE(same(out, tabulate<int64_t>(4 * 256,
                                            [&](int at) {
                                              const int lane = at / 4 % width;
                                              const int sources[] = {width - 1, (lane * 3 + 1) % width, lane ^ 1,
                                                                     lane ^ width / 2};
                                              const int64_t value = (at / 4 - lane + sources[at % 4]) % 37 * scale;
                                              return dtype == boolean ? std::min<int64_t>(value, 1) : value;
                                            })))
        << to_string(dtype);
  }
}

TEST_P(DeviceSubgroups, BarrierOrdersSharedMemory) {
  const int width = capabilities().subgroup_width;
  if (width == 0) GTEST_SKIP() << "no subgroups";
  std::vector<int32_t> out = poisoned(128);
  launch(*device(), {1, 128}, {out}, [&](const Builder& k) {
    const Buffer staged = k.shared(i32, 128);
    staged.store(k.local_index(), k.local_index());
    k.subgroup_barrier();
    k.global(0, i32, 128).store(k.local_index(), staged.load(k.local_index() ^ (width - 1)));
  });
  EXPECT_TRUE(same(out, tabulate(128, [&](int i) { return i ^ (width - 1); })));
}

TEST_P(DeviceIndices, SmallResultsOfWideIndicesAreExact) {
  constexpr int64_t large = (int64_t{1} << 32) + 70;
  std::vector<int32_t> out(3);
  launch(
      *device(), {1, 1}, {out},
      [&](const Builder& k) {
        const Index wide = k.index(k.scalar("wide", i64), large + 1);
        const Buffer result = k.global(0, i32, 3);
        result.store(0, ceil_div(min(wide, 1000), 128));
        result.store(1, wide / 1000 / max(k.local_index(), 7) % 100);
        result.store(2, select(min(wide, 1000) < 500, Index(1), Index(2)));
      },
      {{"wide", large}}, i64);
  EXPECT_EQ(out, (std::vector<int32_t>{8, large / 7000 % 100, 2}));
}

}  // namespace
}  // namespace treadle::testing
