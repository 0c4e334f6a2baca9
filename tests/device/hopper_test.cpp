#include "treadle/kernel/hopper.h"

#include "device/conformance.h"

namespace treadle::testing {
namespace {

using enum DType;
using namespace experimental;

std::vector<int32_t> counting_from_one(int count) {
  return tabulate(count, [](int i) { return i + 1; });
}

Condition is_first(const Builder& k) { return equal(k.local_index(), 0); }

Mbarrier new_mbarrier(const Builder& k, int arrivals, bool for_cluster = false) {
  Mbarrier barrier{k.shared(u64, 1), 0};
  k.when(is_first(k), [&] {
    initialize(barrier, arrivals);
    async_fence(k);
  });
  for_cluster ? cluster_barrier(k) : k.barrier();
  return barrier;
}

/// Copies shared memory, as it lies, to this workgroup's part of buffer 1.
void dump(const Builder& k, const Buffer& shared, int count, int workgroups = 1) {
  k.loop(ceil_div(count, k.workgroup_size()), [&](const Index& step) {
    const Index i = step * k.workgroup_size() + k.local_index();
    k.global(1, i32, workgroups * count).store(k.workgroup_index() * count + i, shared.load(i, i < count), i < count);
  });
}

/// The box that one copy brings from a buffer that counts from one.
std::vector<int32_t> load_box(device::Device& device, const TensorMapLayout& layout, const std::vector<Index>& at,
                              const sym::Bindings& values = {}) {
  int count = 1;
  for (const int size : layout.box) count *= size;
  std::vector<int32_t> in = counting_from_one(8192), out = poisoned(count);
  const auto body = [&](const Builder& k) {
    const TensorMap map = tensor_map(k.global(0, i32, 8192), layout);
    const Buffer box = k.shared(i32, count, 1024);
    const Mbarrier landed = new_mbarrier(k, 1);
    k.when(is_first(k), [&] {
      prefetch(map);
      await_inputs(k);
      arrive_expecting(landed, 4 * count);
      tensor_load(box, 0, map, at, landed);
    });
    wait(landed, 0);
    await_inputs(k);
    dump(k, box, count);
  };
  launch(device, {1, 64}, {in, out}, body, values);
  return out;
}

int swizzled(int element, int swizzle_bytes) {
  return swizzle_bytes == 0 ? element : (element * 4 ^ (element * 4 >> 3 & (swizzle_bytes - 16))) / 4;
}

class TensorCopyTest : public DeviceTest {
  void SetUp() override {
    DeviceTest::SetUp();
    if (device() && !capabilities().tensor_copy) GTEST_SKIP() << "no tensor copies";
  }
};

TREADLE_DEVICE_SUITE(DeviceTensorCopies, TensorCopyTest);

TEST_P(DeviceTensorCopies, TilesAreSwizzledAndPaddedWithZeros) {
  for (const int swizzle : {0, 32, 64, 128}) {
    const int width = swizzle == 0 ? 12 : swizzle / 4, left = 40 - width;
    const TensorMapLayout layout{8, {37, sym::symbol("rows"), 3}, {1, 44, 1000}, {width, 8, 2}, swizzle};
    EXPECT_TRUE(same(load_box(*device(), layout, {left, -2, 1}, {{"rows", 5}}),
                     tabulate(width * 16,
                              [&](int at) {
                                const int i = swizzled(at, swizzle), x = left + i % width, y = i / width % 8 - 2;
                                return x < 37 && y >= 0 && y < 5 ? 1 + 8 + x + 44 * y + 1000 * (1 + i / width / 8) : 0;
                              })))
        << swizzle;
  }
}

TEST_P(DeviceTensorCopies, WindowsWalkThePixelsOfAConvolution) {
  // A 3 x 3 filter with padding 1, over 3 images of 5 rows by 7 columns by 40 channels.
  for (const int step : {1, 2}) {
    const int columns = 6 / step + 1, rows = 4 / step + 1, first = 3 * columns * rows - 29;
    const TensorMapLayout layout{0, {40, 7, 5, 3}, {1, 40, 280, 1400}, {32, 32}, 128, {{-1, -1, step}, {-1, -1, step}}};
    for (const int tap : {0, 5, 7}) {
      const std::vector<Index> at{
          16, first % columns * step - 1, first / columns % rows * step - 1, first / columns / rows, tap % 3, tap / 3};
      EXPECT_TRUE(same(load_box(*device(), layout, at),
                       tabulate(1024,
                                [&](int place) {
                                  const int i = swizzled(place, 128), channel = 16 + i % 32, pixel = first + i / 32;
                                  const int x = pixel % columns * step - 1 + tap % 3;
                                  const int y = pixel / columns % rows * step - 1 + tap / 3,
                                            image = pixel / columns / rows;
                                  const bool inside = channel < 40 && x >= 0 && x < 7 && y >= 0 && y < 5 && image < 3;
                                  return inside ? 1 + channel + 40 * x + 280 * y + 1400 * image : 0;
                                })))
          << formatted("step {}, tap {}", step, tap);
    }
  }
}

TEST_P(DeviceTensorCopies, StoresAreClippedAndFreeTheirMemory) {
  for (const int swizzle : {0, 128}) {
    std::vector<int32_t> out = poisoned(48 * 20);
    launch(*device(), {1, 256}, {out}, [&](const Builder& k) {
      const TensorMap map = tensor_map(k.global(0, i32, 48 * 20), {0, {36, 13}, {1, 48}, {32, 8}, swizzle});
      const Buffer box = k.shared(i32, 256, 1024);
      const Index me = k.local_index();
      k.loop(2, [&](const Index& step) {
        box.store(swizzle == 0 ? me : me ^ me / 32 * 4, step * 256 + me);
        async_fence(k);
        k.barrier();
        k.when(is_first(k), [&] {
          tensor_store(box, 0, map, {8, step * 8});
          tensor_store_commit(k);
          tensor_store_wait(k, 0);
        });
        k.barrier();
      });
    });
    EXPECT_TRUE(same(
        out,
        tabulate(48 * 20,
                 [](int i) { return i % 48 >= 8 && i % 48 < 36 && i / 48 < 13 ? i / 48 * 32 + i % 48 - 8 : poison; })))
        << swizzle;
  }
}

TEST_P(DeviceTensorCopies, MbarriersPassTurnsBackAndForth) {
  std::vector<int32_t> out = poisoned(32);
  launch(*device(), {1, 64}, {out}, [](const Builder& k) {
    const Buffer slot = k.shared(i32, 32);
    const Mbarrier full = new_mbarrier(k, 32), empty = new_mbarrier(k, 32);
    const Variable sum = k.variable(0);
    k.loop(5, [&](const Index& turn) {
      const auto consume = [&] {
        wait(full, turn % 2);
        sum.set(sum.get() * 2 + slot.load(31 - k.local_index()));
        arrive(empty);
      };
      k.when(k.local_index() < 32, consume, [&] {
        wait(empty, (turn + 1) % 2);
        slot.store(k.local_index() - 32, turn + k.local_index());
        arrive(full);
      });
    });
    k.global(0, i32, 32).store(k.local_index(), sum.get(), k.local_index() < 32);
  });
  EXPECT_TRUE(same(out, tabulate(32, [](int i) { return 31 * (63 - i) + 26; })));
}

TEST_P(DeviceTensorCopies, PartialBarriersAreIndependent) {
  std::vector<int32_t> out = poisoned(128);
  launch(*device(), {1, 128}, {out}, [](const Builder& k) {
    const Buffer staged = k.shared(i32, 128);
    const Index me = k.local_index(), team = me / 64;
    const Variable x = k.variable(Value(me));
    k.loop(1 + 2 * team, [&](const Index&) {
      staged.store(me, x.get());
      partial_barrier(k, 1 + team, 64);
      x.set(staged.load(me ^ 63) + 1000);
      partial_barrier(k, 1 + team, 64);
    });
    k.global(0, i32, 128).store(me, x.get());
  });
  EXPECT_TRUE(same(out, tabulate(128, [](int i) { return (i ^ 63) + (i < 64 ? 1000 : 3000); })));
}

class ClusterTest : public DeviceTest {
  void SetUp() override {
    DeviceTest::SetUp();
    if (device() && capabilities().max_cluster_size < 4) GTEST_SKIP() << "no clusters";
  }
};

TREADLE_DEVICE_SUITE(DeviceClusters, ClusterTest);

TEST_P(DeviceClusters, ReachEachOthersSharedMemory) {
  for (const int size : {2, capabilities().max_cluster_size}) {
    std::vector<int32_t> out = poisoned(2 * size * 64);
    launch(*device(), {2 * size, 64, size}, {out}, [&](const Builder& k) {
      const Buffer inbox = k.shared(i32, 64);
      const Index me = k.local_index();
      cluster_barrier(k);
      cluster_store(inbox, 63 - me, (cluster_rank(k) + 1) % size, k.global_index());
      cluster_barrier(k);
      const Value pair = cluster_load(inbox, me / 2 * 2, (cluster_rank(k) + me) % size, 2);
      k.global(0, i32, out.size()).store(k.global_index(), pair[0] * 10000 + pair[1]);
      cluster_barrier(k);
    });
    EXPECT_TRUE(same(out, tabulate(2 * size * 64,
                                   [&](int i) {
                                     const int group = i / 64,
                                               writer = group / size * size + (group + i + size - 1) % size;
                                     return (writer * 64 + 63 - i % 64 / 2 * 2) * 10001 - 1;
                                   })))
        << size;
  }
}

TEST_P(DeviceClusters, StoresAndArrivalsCountOnRemoteMbarriers) {
  std::vector<int32_t> unused{0}, out = poisoned(4 * 128);
  launch(*device(), {4, 32, 4}, {unused, out}, [](const Builder& k) {
    const Buffer inbox = k.shared(i32, 128);
    const Mbarrier landed = new_mbarrier(k, 2, true);
    const Index me = k.local_index(), next = (cluster_rank(k) + 1) % 4;
    std::vector<Value> elements;
    for (int i = 0; i < 4; ++i) elements.push_back(k.value(i32, k.global_index() * 4 + i));
    k.when(is_first(k), [&] {
      arrive_expecting(landed, 512);
      arrive(landed, (next + 1) % 4);
    });
    cluster_store(inbox, me * 4, next, make_vector(elements), landed);
    wait(landed, 0);
    dump(k, inbox, 128, 4);
    cluster_barrier(k);
  });
  EXPECT_TRUE(same(out, tabulate(512, [](int i) { return (i + 384) % 512; })));
}

TEST_P(DeviceClusters, MulticastFillsEveryRank) {
  std::vector<int32_t> in = counting_from_one(1024), out = poisoned(4 * 512);
  launch(*device(), {4, 64, 2}, {in, out}, [](const Builder& k) {
    const TensorMap map = tensor_map(k.global(0, i32, 1024), {0, {32, 32}, {1, 32}, {32, 8}});
    const Buffer tile = k.shared(i32, 512, 128);
    const Mbarrier landed = new_mbarrier(k, 1, true);
    k.when(is_first(k), [&] {
      arrive_expecting(landed, 2048);
      tensor_load(tile, cluster_rank(k) * 256, map, {0, k.workgroup_index() * 8}, landed, 0b11);
    });
    wait(landed, 0);
    dump(k, tile, 512, 4);
    cluster_barrier(k);
  });
  EXPECT_TRUE(same(out, tabulate(2048, [](int i) { return 1 + i / 1024 * 512 + i % 512; })));
}

}  // namespace
}  // namespace treadle::testing
