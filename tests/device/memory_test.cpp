#include <algorithm>
#include <numeric>

#include "device/conformance.h"

namespace treadle::testing {
namespace {

using enum DType;
using kernel::Atomic;

std::vector<DType> stored_types(const ir::Capabilities& capabilities) {
  std::vector<DType> types{boolean, i8, u8, i16, u16, f16, bf16, i32, f32, i64};
  if (capabilities.float64) types.push_back(f64);
  return types;
}

/// An array of `dtype`, whose element `i` is `element(i)`.
std::vector<uint8_t> packed(DType dtype, int count, FunctionRef<int(int)> element) {
  std::vector<uint8_t> bytes(byte_size(dtype, count));
  for (int i = 0; i < count; ++i) Scalar::from_integer(dtype, element(i)).write(bytes.data(), i);
  return bytes;
}

constexpr auto sample = [](int i) { return i % 5 == 0 ? 0 : i * 7 % 201 - 100; };

TREADLE_DEVICE_SUITE(DeviceMemory, DeviceTest);

TEST_P(DeviceMemory, GuardsSpareNeighboursOfEveryWidth) {
  for (const DType dtype : stored_types(capabilities())) {
    std::vector<uint8_t> in = packed(dtype, 61, sample), out = packed(dtype, 131, [](int) { return 99; });
    launch(*device(), {3, 50}, {in, out}, [&](const Builder& k) {
      const Index i = k.global_index();
      // Guarded-off addresses are far outside the buffer.
      const Value value = k.global(0, dtype, 61).load(select(i < 70, i - 9, i * 100000), within(i - 9, 61));
      k.global(1, dtype, 131).store(i, value, i < 131 && i % 3 > 0);
    });
    const auto expected = [](int i) { return i % 3 == 0 ? 99 : i >= 9 && i < 70 ? sample(i - 9) : 0; };
    EXPECT_TRUE(same(out, packed(dtype, 131, expected))) << to_string(dtype);
  }
}

TEST_P(DeviceMemory, SharedAndPrivateArraysOfEveryWidth) {
  for (const DType dtype : stored_types(capabilities())) {
    std::vector<uint8_t> in = packed(dtype, 450, sample), out = packed(dtype, 450, [](int) { return 99; });
    launch(*device(), {2, 75}, {in, out}, [&](const Builder& k) {
      const Buffer before = k.shared(u8, 3), staged = k.shared(dtype, 225), own = k.local(dtype, 3);
      const Index me = k.local_index(), base = k.workgroup_index() * 225;
      before.store(me, me, me < 3);
      k.loop(3, [&](const Index& j) { staged.store(j * 75 + me, k.global(0, dtype, 450).load(base + j * 75 + me)); });
      k.barrier();
      k.loop(3, [&](const Index& j) { own.store((j + me) % 3, staged.load(224 - me * 3 - j)); });
      k.loop(3, [&](const Index& j) {
        k.global(1, dtype, 450).store(base + me * 3 + k.index(before.load(j), 3), own.load(j));
      });
    });
    const auto expected = [](int at) {
      const int me = at % 225 / 3;
      return sample(at / 225 * 225 + 224 - me * 3 - static_cast<int>(floor_mod(at - me, 3)));
    };
    EXPECT_TRUE(same(out, packed(dtype, 450, expected))) << to_string(dtype);
  }
}

TEST_P(DeviceMemory, Vectors) {
  for (const DType dtype : {u8, i16, f16, bf16, f32, i64}) {
    for (int lanes = 2; lanes * byte_width(dtype) <= 16; lanes *= 2) {
      const int count = 32 * lanes;
      std::vector<uint8_t> in = packed(dtype, count, sample), out = packed(dtype, count, [](int) { return 99; });
      launch(*device(), {1, 32}, {in, out}, [&](const Builder& k) {
        const Index me = k.local_index();
        const Buffer staged = k.shared(dtype, count);
        staged.store(me * lanes, k.global(0, dtype, count).load_vector(me * lanes, lanes, me < 29));
        k.barrier();
        const Variable held = k.variable(staged.load_vector((31 - me) * lanes, lanes));
        k.when(equal(me, 9), [&] { held.set(staged.load_vector(0, lanes)); });
        std::vector<Value> reversed;
        for (int i = lanes - 1; i >= 0; --i) reversed.push_back(held.get()[i]);
        k.global(1, dtype, count).store(me * lanes, make_vector(reversed), !equal(me, 5));
      });
      const auto expected = [&](int i) {
        const int me = i / lanes;
        return me == 5 ? 99 : me < 3 ? 0 : sample((me == 9 ? 10 * lanes : count) - 1 - i);
      };
      EXPECT_TRUE(same(out, packed(dtype, count, expected))) << formatted("{} x {}", dtype, lanes);
    }
  }
}

TEST_P(DeviceMemory, MergedAccessesKeepTheirOrder) {
  std::vector<int32_t> data = tabulate(8 * 16, sample), expected = data;
  launch(*device(), {1, 16}, {data}, [](const Builder& k) {
    const Buffer row = k.global(0, i32, 8 * 16);
    const Index at = k.local_index() * 8;
    for (int i = 1; i < 4; ++i) row.store(at + i, row.load(at + i - 1) + row.load(at + i));
    const std::vector<Value> tail{row.load(at + 4), row.load(at + 5), row.load(at + 6), row.load(at + 7)};
    for (int i = 0; i < 4; ++i) row.store(at + 7 - i, tail[i]);
  });
  for (auto row = expected.begin(); row != expected.end(); row += 8) {
    std::partial_sum(row, row + 4, row);
    std::reverse(row + 4, row + 8);
  }
  EXPECT_TRUE(same(data, expected));
}

TEST_P(DeviceMemory, BarriersInALoopOrderSharedAndGlobalMemory) {
  std::vector<int32_t> data = tabulate(3 * 256, sample), expected = data;
  launch(*device(), {3, 256}, {data}, [](const Builder& k) {
    const Buffer global = k.global(0, i32, 3 * 256), staged = k.shared(i32, 256);
    const Index me = k.local_index();
    k.loop(4, [&](const Index&) {
      staged.store(me, global.load(k.workgroup_index() * 256 + (me + 100) % 256));
      k.barrier();
      global.store(k.global_index(), staged.load(me) + staged.load(255 - me) * 2);
      k.barrier();
    });
  });
  for (int round = 0; round < 4; ++round) {
    expected = tabulate(3 * 256, [&](int i) {
      return expected[i / 256 * 256 + (i + 100) % 256] + 2 * expected[i / 256 * 256 + (355 - i % 256) % 256];
    });
  }
  EXPECT_TRUE(same(data, expected));
}

TEST_P(DeviceMemory, AllOfSharedMemory) {
  const auto count = static_cast<int>(std::min<int64_t>(capabilities().max_shared_bytes, 1 << 18) / 1024 * 256);
  std::vector<int32_t> out = poisoned(count);
  launch(*device(), {1, 256}, {out}, [&](const Builder& k) {
    const Buffer staged = k.shared(i32, count);
    k.loop(count / 256, [&](const Index& j) { staged.store(j * 256 + k.local_index(), j * 256 + k.local_index()); });
    k.barrier();
    k.loop(count / 256, [&](const Index& j) {
      const Index i = j * 256 + k.local_index();
      k.global(0, i32, count).store(i, staged.load(count - 1 - i));
    });
  });
  EXPECT_TRUE(same(out, tabulate(count, [&](int i) { return count - 1 - i; })));
}

TEST_P(DeviceMemory, AsManyBuffersAsPromised) {
  const int count = std::min(capabilities().max_buffers, 32);
  std::vector<std::vector<int32_t>> arrays;
  for (int i = 0; i < count; ++i) arrays.push_back({i * i});
  const auto body = [&](const Builder& k) {
    Value sum = k.scalar("first", i32);
    for (int i = count - 1; i > 0; --i) sum = sum + k.global(i, i32, 1).load(0) * i;
    k.global(0, i32, 1).store(0, sum);
  };
  launch(*device(), {1, 1}, {arrays.begin(), arrays.end()}, body, {{"first", 5}});
  EXPECT_EQ(arrays[0][0], 5 + count * count * (count - 1) * (count - 1) / 4);
}

/// Every invocation of 3 workgroups of 64 updates each cell, in global memory or by way of shared.
template <class T>
void check_atomics(device::Device& device, bool in_shared) {
  const std::vector<Atomic> operations{Atomic::add, Atomic::min, Atomic::max, Atomic::bit_and, Atomic::bit_or};
  std::vector<T> cells{0, 1000, 0, static_cast<T>(-1), 0};
  std::vector<T> in = tabulate<T>(192, [](int i) { return (i * 37 % 191 - 90) * 16 + 4; }), expected = cells;
  launch(device, {3, 64}, {cells, in}, [&](const Builder& k) {
    const Buffer global = k.global(0, dtype_of<T>(), 5), staged = k.shared(dtype_of<T>(), 5);
    const Value mine = k.global(1, dtype_of<T>(), 192).load(k.global_index());
    const Condition first = equal(k.local_index(), 0);
    for (int n = 0; n < 5; ++n) {
      if (!in_shared) {
        global.atomic(operations[n], n, mine);
        continue;
      }
      staged.store(n, expected[n], first);
      k.barrier();
      staged.atomic(operations[n], n, mine);
      k.barrier();
      k.when(first, [&] { global.atomic(operations[n], n, staged.load(n)); });
    }
  });
  for (const T x : in)
    expected = {expected[0] + x, std::min(expected[1], x), std::max(expected[2], x), expected[3] & x, expected[4] | x};
  EXPECT_TRUE(same(cells, expected)) << formatted("{}, shared: {}", dtype_of<T>(), in_shared);
}

TEST_P(DeviceMemory, IntegerAtomics) {
  for (const bool in_shared : {false, true}) {
    check_atomics<int32_t>(*device(), in_shared);
    check_atomics<uint32_t>(*device(), in_shared);
  }
}

TEST_P(DeviceMemory, AtomicsReturnTheOldValue) {
  std::vector<int32_t> cells{0, 192, 0}, tickets = poisoned(192), swapped = poisoned(192);
  launch(*device(), {3, 64}, {cells, tickets, swapped}, [](const Builder& k) {
    const Buffer cell = k.global(0, i32, 3);
    const Index i = k.global_index();
    k.global(1, i32, 192).store(i, cell.atomic(Atomic::add, 0, 1));
    k.global(2, i32, 192).store(i, cell.atomic(Atomic::exchange, 1, i));
    const Variable seen = k.variable(cell.load(2, true, MemoryOrder::relaxed));
    k.do_while([&] {
      const Value guess = seen.get();
      seen.set(cell.compare_exchange(2, guess, guess + i));
      return not_equal(seen.get(), guess);
    });
  });
  swapped.push_back(cells[1]);
  std::ranges::sort(tickets);
  std::ranges::sort(swapped);
  EXPECT_TRUE(same(tickets, tabulate(192, [](int i) { return i; })));
  EXPECT_TRUE(same(swapped, tabulate(193, [](int i) { return i; })));
  EXPECT_EQ(cells[2], 191 * 192 / 2);
}

TEST_P(DeviceMemory, FloatAtomics) {
  if (!capabilities().float_atomics) GTEST_SKIP() << "no float atomics";
  std::vector<float> sums{0.25F, 0};
  launch(*device(), {3, 64}, {sums}, [](const Builder& k) {
    k.global(0, f32, 2).atomic(Atomic::add, k.local_index() % 2, k.value(f32, k.global_index()) * 0.5);
  });
  EXPECT_TRUE(same(sums, {4560.25F, 4608.0F}));
}

TEST_P(DeviceMemory, AsynchronousCopiesInAPipeline) {
  for (const int elements : {2, 4, 8}) {
    const int tile = 64 * elements;
    std::vector<int16_t> in = tabulate<int16_t>(5 * tile, sample), out(5 * tile, 99);
    launch(*device(), {1, 64}, {in, out}, [&](const Builder& k) {
      const Buffer ring = k.shared(i16, 2 * tile);
      const Index mine = k.local_index() * elements;
      const auto fetch = [&](const Index& step) {
        k.copy_async(ring, step % 2 * tile + mine, k.global(0, i16, 5 * tile), step * tile + mine, elements,
                     step < 5 && k.local_index() < 60);
        k.copy_commit();
      };
      fetch(0);
      k.loop(5, [&](const Index& step) {
        fetch(step + 1);
        k.copy_wait(1);
        k.barrier();
        for (int i = 0; i < elements; ++i)
          k.global(1, i16, 5 * tile).store(step * tile + mine + i, ring.load(step % 2 * tile + tile - 1 - mine - i));
        k.barrier();
      });
      k.copy_wait(0);
    });
    EXPECT_TRUE(same(
        out, tabulate<int16_t>(
                 5 * tile,
                 [&](int i) { return i % tile < 4 * elements ? 0 : sample(i / tile * tile + tile - 1 - i % tile); })))
        << elements;
  }
}

TEST_P(DeviceMemory, CooperatingWorkgroupsWaitForEachOther) {
  if (!capabilities().forward_progress) GTEST_SKIP() << "no forward progress";
  const int groups = capabilities().compute_units, count = groups * 64;
  std::vector<int32_t> steps_done(groups), rows = tabulate(4 * count, [&](int i) { return i < count ? i : poison; });
  launch(*device(), {.workgroups = groups, .workgroup_size = 64, .cooperative = true}, {steps_done, rows},
         [&](const Builder& k) {
           const Buffer done = k.global(0, i32, groups), row = k.global(1, i32, 4 * count);
           k.loop(3, [&](const Index& step) {
             const Value next = row.load(step * count + (k.global_index() + 65) % count, true, MemoryOrder::relaxed);
             row.store((step + 1) * count + k.global_index(), next * 2);
             k.barrier();
             k.when(equal(k.local_index(), 0),
                    [&] { done.store(k.workgroup_index(), step + 1, true, MemoryOrder::release); });
             k.loop(ceil_div(groups, 64), [&](const Index& part) {
               const Index other = min(part * 64 + k.local_index(), groups - 1);
               k.do_while([&] { return done.load(other, true, MemoryOrder::acquire) <= step; });
             });
             k.barrier();
           });
         });
  EXPECT_TRUE(same(rows, tabulate(4 * count, [&](int i) { return (i + i / count * 65) % count << i / count; })));
}

}  // namespace
}  // namespace treadle::testing
