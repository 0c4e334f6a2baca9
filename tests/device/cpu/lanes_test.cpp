// What is particular to the CPU device: rows, runs and lockstep. Expected values come from plain C++ loops.
#include <numeric>

#include <gtest/gtest.h>

#include "device/cpu/instruction_sets.h"
#include "device/cpu/passes/passes.h"
#include "ir/simd.h"
#include "ir/trace.h"
#include "support/errors.h"
#include "support/launch.h"

namespace treadle::testing {
namespace {

using kernel::Builder;
using kernel::Condition;
using kernel::Index;
using kernel::Value;
using kernel::Variable;

template <class T>
std::vector<T> counting(int count, T first = 1) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

struct Access {
  Index index;
  Condition guard = true;
};

TEST(CpuLanes, LoadsAndStoresFollowEveryPattern) {
  constexpr int size = 96;
  constexpr int count = 3 * size;
  constexpr int length = 4000;
  const Index i = sym::index_symbol("i", count);
  const Index n = sym::symbol("n", 1);
  const std::vector<Access> patterns{
      {i, i < n * 29},
      {i * 2},
      {i * n + 1, i >= 40 && i * 3 < 700},
      {900 - i * 3, 500 - i * 2 > 7},
      {i - 100, i >= 100},
      {i % 32 * 100 + i / 32, within(i / 32 - 2, 5) && i % 32 < 21},
      {i / 24 * 50 + i % 24, !equal(i % 24, 3)},
      {i / 3 * 7 + i % 3},
      {i / n * 11 + i % n, i < 30 || i > 200},
      {i / 48},
      {17, equal(i, 133)},
  };
  for (const auto& device : cpu_devices()) {
    for (const DType index_type : {DType::i32, DType::i64}) {
      for (const Access& access : patterns) {
        SCOPED_TRACE(formatted("{}: {} where {}", device->description().driver, access.index, access.guard));
        std::vector<int> source = counting<int>(length);
        std::vector<int> loaded(count, -1);
        std::vector<int16_t> stored(length, -1);
        std::vector<int> expected_loads(count);
        std::vector<int16_t> expected_stores = stored;
        for (int at = 0; at < count; ++at) {
          const sym::Bindings values{{"i", at}, {"n", 7}};
          if (!evaluate(access.guard, values)) continue;
          expected_loads[at] = source[evaluate(access.index, values)];
          expected_stores[evaluate(access.index, values)] = static_cast<int16_t>(expected_loads[at]);
        }
        const auto body = [&](const Builder& b) {
          const Index index = substitute(access.index, {{"i", b.global_index()}});
          const Condition guard = substitute(access.guard, {{"i", b.global_index()}});
          const Value value = b.global(0, DType::i32, length).load(index, guard);
          b.global(1, DType::i32, count).store(b.global_index(), value);
          b.when(guard, [&] { b.global(2, DType::i16, length).store(index, value); });
        };
        launch(*device, {3, size}, {source, loaded, stored}, body, {{"n", 7}}, index_type);
        EXPECT_EQ(loaded, expected_loads);
        EXPECT_EQ(stored, expected_stores);
      }
    }
  }
}

TEST(CpuLanes, RowsFollowTheInnermostAxis) {
  const auto device = device::open("cpu");
  const ir::Kernel kernel = ir::trace("bias", {30, 1024}, DType::i32, device->capabilities(), [](const Builder& b) {
    b.global(0, DType::f32, 30720).store(b.global_index(), b.global(1, DType::f32, 384).load(b.global_index() % 384));
  });
  EXPECT_EQ(device::cpu::choose_grid(kernel).columns, 128);
}

int collatz_work(int start) {
  int total = 0;
  if (start % 5 == 0) return -start;
  for (int round = 0; round < start % 4; ++round) {
    int x = start + round;
    do {
      x = x % 2 == 0 ? x / 2 : 3 * x + 1;
      total += round + 1;
    } while (x > 1);
  }
  return total;
}

TEST(CpuLanes, LanesThatPartKeepTheirOwnValues) {
  std::vector<int> expected(100, 77);
  for (int i = 0; i < 90; ++i) expected[i] = collatz_work(i);
  for (const auto& device : cpu_devices()) {
    std::vector<int> results(100, 77);
    launch(*device, {2, 50}, {results}, [](const Builder& b) {
      const Index i = b.global_index();
      const auto run_round = [&](const Variable& total, const Index& round) {
        const Variable x = b.variable(b.value(DType::i32, i + round));
        b.do_while([&] {
          b.when(equal(x.get() % 2, 0), [&] { x.set(x.get() / 2); }, [&] { x.set(x.get() * 3 + 1); });
          total.set(total.get() + (round + 1));
          return x.get() > 1;
        });
      };
      b.when(i < 90, [&] {
        const Variable total = b.variable(b.value(DType::i32, 0));
        b.when(
            equal(i % 5, 0), [&] { total.set(-i); },
            [&] { b.loop(i % 4, [&](const Index& round) { run_round(total, round); }); });
        b.global(0, DType::i32, 100).store(i, total.get());
      });
    });
    EXPECT_EQ(results, expected);
  }
}

TEST(CpuLanes, VariablesSwapThroughALoop) {
  std::vector<int> results(20);
  launch(*device::open("cpu"), {1, 20}, {results}, [](const Builder& b) {
    const Variable older = b.variable(b.value(DType::i32, 0));
    const Variable newer = b.variable(b.value(DType::i32, b.local_index()));
    b.loop(10, [&](const Index& /*step*/) {
      const Value previous = newer.get();
      newer.set(older.get() + previous);
      older.set(previous);
    });
    b.global(0, DType::i32, 20).store(b.local_index(), older.get());
  });
  for (int i = 0; i < 20; ++i) EXPECT_EQ(results[i], 55 * i);
}

TEST(CpuLanes, ReducesRowsAndWorkgroups) {
  for (const auto& device : cpu_devices()) {
    for (const auto& shape : {std::pair(1, 37), {5, 7}, {20, 48}}) {
      const int width = shape.second;
      const int size = shape.first * width;
      std::vector<int> results(size);
      launch(*device, {1, size}, {results}, [&](const Builder& b) {
        const Value lane = b.value(DType::i32, b.local_index());
        const Value sum = reduce_lanes(lane, ir::Op::add, width);
        b.global(0, DType::i32, size).store(b.local_index(), sum * 1000 + reduce_lanes(lane, ir::Op::max, size));
      });
      for (int i = 0; i < size; ++i)
        EXPECT_EQ(results[i], (i / width * width * width + width * (width - 1) / 2) * 1000 + size - 1);
    }
  }
}

TEST(CpuLanes, DotMultipliesATile) {
  struct Shape {
    int rows, width, depth;
  };
  for (const auto& device : cpu_devices()) {
    for (const Shape shape : {Shape{1, 16, 5}, {1, 256, 33}, {2, 144, 9}, {7, 48, 1}, {17, 80, 300}, {64, 64, 130}}) {
      const int size = shape.rows * shape.width;
      std::vector<float> a(shape.rows * shape.depth);
      std::vector<float> panel(shape.depth * shape.width);
      for (int i = 0; i < std::ssize(a); ++i) a[i] = static_cast<float>(i % 13 - 6);
      for (int i = 0; i < std::ssize(panel); ++i) panel[i] = static_cast<float>(i % 11 - 4);
      std::vector<float> expected = counting<float>(size, 0);
      for (int i = 0; i < size; ++i) {
        for (int k = 0, row = i / shape.width; k < shape.depth && row % 5 != 3; ++k)
          expected[i] += a[row + k * shape.rows] * panel[k * shape.width + i % shape.width];
      }
      std::vector<float> results(size);
      launch(*device, {1, size}, {a, panel, results}, [&](const Builder& b) {
        const Index row = b.local_index() / shape.width;
        const Value sums =
            ir::dot(b.local_index(), shape.depth, {b.global(0, DType::f32, a.size()), row, shape.rows},
                    !equal(row % 5, 3), {b.global(1, DType::f32, panel.size()), 0, shape.width}, shape.width);
        b.global(2, DType::f32, size).store(b.local_index(), sums);
      });
      EXPECT_EQ(results, expected) << device->description().driver << ", " << shape.rows << " rows";
    }
  }
}

TEST(CpuLanes, AnAccessOutsideABufferIsAnErrorAndNoMore) {
  const auto device = device::open("cpu,threads=2");
  std::vector<int> data(64);
  const auto fill = [&](const Index& spacing, const Index& period) {
    launch(*device, {4, 16}, {data},
           [&](const Builder& b) { b.global(0, DType::i32, 64).store(b.global_index() * spacing % period, 9); });
  };
  EXPECT_ERROR(fill(2, 1000), DeviceLost, "outside buffer 0");
  EXPECT_ERROR(fill(1000, 9999), DeviceLost, "outside buffer 0");
  fill(1, 64);
  EXPECT_EQ(data, std::vector<int>(64, 9));
}

TEST(CpuStream, ThreadsShareALargeTransfer) {
  const auto device = device::open("cpu,threads=3");
  const std::vector<int> sent = counting<int>(300'001);
  const auto bytes = std::ssize(sent) * 4;
  const device::BufferView view{device->allocate(bytes, device::MemoryKind::device), 0, bytes};
  const auto stream = device->create_stream();
  std::vector<int> received(sent.size());
  stream->upload(sent.data(), view);
  stream->download(view, received.data())->wait();
  EXPECT_EQ(received, sent);
}

TEST(CpuSettings, AreChecked) {
  EXPECT_EQ(device::open("cpu,threads=3")->capabilities().compute_units, 3);
  EXPECT_ERROR(device::open("cpu,threads=0"), InvalidArgument, "threads must be from 1");
  EXPECT_ERROR(device::open("cpu,isa=mmx"), InvalidArgument, "isa must be");
}

}  // namespace
}  // namespace treadle::testing
