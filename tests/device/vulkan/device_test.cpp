// What the conformance suite cannot see from outside: barriers, memory blocks, and each way that a driver can fail.
#include "device/vulkan/device.h"

#include <cstdlib>
#include <numeric>
#include <random>

#include "base/error.h"
#include "base/system.h"
#include "device/registry.h"
#include "device/vulkan/hazards.h"
#include "ir/trace.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/launch.h"

namespace treadle::testing {
namespace {

using namespace device;
using Commands = std::vector<Command>;
using kernel::Builder;

std::vector<std::string> vulkan_names() {
  std::vector<std::string> names = device_names();
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("vulkan"); });
  return names;
}

class Vulkan : public DeviceTest {
 protected:
  bool is_validated() const { return device_name().find("validate") != std::string::npos; }

  /// Another context on the same GPU, whose functions a test may replace.
  std::shared_ptr<vulkan::Context> private_context() const {
    vulkan::Instance& instance = vulkan::Instance::get(is_validated());
    const int ordinal = std::stoi(device()->description().name.substr(std::size("vulkan")));
    return std::make_shared<vulkan::Context>(instance, vulkan::examine(instance, ordinal, false));
  }
};

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Vulkan);
INSTANTIATE_TEST_SUITE_P(On, Vulkan, ::testing::ValuesIn(vulkan_names()), device_label);

BufferView allocate(Device& device, int64_t bytes) { return {device.allocate(bytes, MemoryKind::device), 0, bytes}; }

Launch increment(Device& device, const BufferView& from, const BufferView& to) {
  const ir::Kernel kernel = ir::trace("increment", {}, DType::i32, device.capabilities(), [](const Builder& k) {
    const kernel::Value loaded = k.global(0, DType::i32, 1).load(0);
    k.global(1, DType::i32, 1).store(0, loaded + 1);
  });
  return {device.load(kernel, device.compile(kernel)), 1, {from, to}};
}

int barriers_seen = 0;

VKAPI_ATTR void VKAPI_CALL count_barrier(VkCommandBuffer, VkPipelineStageFlags, VkPipelineStageFlags, VkDependencyFlags,
                                         uint32_t, const VkMemoryBarrier*, uint32_t, const VkBufferMemoryBarrier*,
                                         uint32_t, const VkImageMemoryBarrier*) {
  ++barriers_seen;
}

TEST(VulkanHazards, OnlyOverlapsWithAWriteWait) {
  vulkan::Hazards hazards;
  const auto waits = [&](int64_t offset, int64_t bytes, bool writes) {
    return hazards.add(std::vector<vulkan::Access>{{{VK_NULL_HANDLE, offset, bytes}, writes}});
  };
  EXPECT_FALSE(waits(0, 100, false));
  EXPECT_FALSE(waits(50, 100, false));
  EXPECT_FALSE(waits(150, 50, true));
  EXPECT_TRUE(waits(199, 1, false)) << "a read after a write";
  EXPECT_FALSE(waits(0, 199, true)) << "the barrier covered the first reads";
  EXPECT_TRUE(waits(199, 1, true)) << "a write after a read";
  EXPECT_TRUE(waits(0, 200, true)) << "a write after a write";
}

TEST_P(Vulkan, IndependentLaunchesShareABarrier) {
  const auto context = private_context();
  context->api.CmdPipelineBarrier = count_barrier;
  const auto gpu = vulkan::create_device(context);
  const BufferView arena = allocate(*gpu, 1024);
  const auto step = [&](int from, int to) {
    return increment(*gpu, arena.slice(256 * from, 4), arena.slice(256 * to, 4));
  };
  const auto barriers_in = [&](const Commands& commands) {
    barriers_seen = 0;
    gpu->record(commands);
    return barriers_seen;
  };
  EXPECT_EQ(barriers_in({step(0, 1), step(0, 2), step(0, 3)}), barriers_in({}));
}

TEST_P(Vulkan, ValidationSeesAMissingBarrier) {
  if (!is_validated()) GTEST_SKIP() << "the Vulkan device is not validated";
  const auto context = private_context();
  context->api.CmdPipelineBarrier = count_barrier;
  const auto gpu = vulkan::create_device(context);
  const BufferView a = allocate(*gpu, 4), b = allocate(*gpu, 4), c = allocate(*gpu, 4);
  EXPECT_ERROR(gpu->record({increment(*gpu, a, b), increment(*gpu, b, c)}), InternalError, "READ_AFTER_WRITE");
}

TEST_P(Vulkan, BlocksAreSharedAndGivenBack) {
  const auto context = private_context();
  const auto heap = std::make_shared<vulkan::Heap>(context, false);
  std::vector<BufferView> live;
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    const int64_t bytes = random() % 20000 + 1;
    live.push_back({heap->allocate(bytes), 0, bytes});
    if (i % 2 == 0) live.erase(live.begin() + random() % live.size());
  }
  const int64_t one_block = heap->reserved_bytes();
  EXPECT_LE(one_block, 32 << 20);

  std::map<int64_t, int64_t> ends;
  for (const BufferView& view : live) {
    const vulkan::Range range = vulkan::range_of(view, *context);
    EXPECT_EQ(range.offset % buffer_alignment, 0);
    EXPECT_TRUE(ends.emplace(range.offset, range.offset + range.bytes).second);
  }
  EXPECT_EQ(std::ranges::adjacent_find(ends, [](auto a, auto b) { return a.second > b.first; }), ends.end());

  live.push_back({heap->allocate(50 << 20)});
  live.clear();
  live = {{heap->allocate(one_block / 2)}, {heap->allocate(one_block / 2)}};
  EXPECT_EQ(heap->reserved_bytes(), one_block) << "the gaps join again, and a block of its own goes back";
}

TEST_P(Vulkan, TransfersLargerThanOneStagingLoad) {
  std::vector<int32_t> sent(5'000'001), received(sent.size());
  std::iota(sent.begin(), sent.end(), 0);
  const BufferView view = allocate(*device(), 4 * std::ssize(sent));
  const auto stream = device()->create_stream();
  stream->upload(sent.data(), view);
  stream->download(view, received.data())->wait();
  EXPECT_TRUE(sent == received);
}

TEST_P(Vulkan, FillsStartAndEndOnAnyByte) {
  const BufferView view = allocate(*device(), 16);
  const auto stream = device()->create_stream();
  for (const auto& [first, count] : {std::pair(1, 2), {3, 2}, {1, 14}, {4, 7}, {2, 10}, {5, 0}}) {
    stream->submit(Commands{Fill{view, '.'}, Fill{view.slice(first, count), 'x'}});
    std::string got(16, '?');
    stream->download(view, got.data())->wait();
    EXPECT_EQ(got, std::string(16, '.').replace(first, count, count, 'x'));
  }
}

TEST_P(Vulkan, MoreScalarsThanPushConstantsHold) {
  constexpr int count = 1100;
  sym::Bindings values;
  for (int i = 0; i < count; ++i) values[formatted("s{}", i)] = i;
  std::vector<int64_t> sum(1);
  const auto add_up = [&](const Builder& k) {
    kernel::Value total = k.value(DType::i64, 0);
    for (int i = 0; i < count; ++i)
      total = total + cast(k.scalar(formatted("s{}", i), i == 7 ? DType::i64 : DType::i32), DType::i64);
    k.global(0, DType::i64, 1).store(0, total);
  };
  launch(*device(), {}, {sum}, add_up, values);
  EXPECT_EQ(sum[0], count * (count - 1) / 2);
}

TEST_P(Vulkan, RefusesABufferOverTheBindingLimit) {
  const auto context = private_context();
  context->adapter.capabilities.max_buffer_bytes = 1024;
  const auto gpu = vulkan::create_device(context);
  const Commands work{increment(*gpu, allocate(*gpu, 2048), allocate(*gpu, 4))};
  EXPECT_ERROR(gpu->create_stream()->submit(work), Unsupported, "use a smaller batch");
}

TEST_P(Vulkan, RefusesAnotherDevicesBuffer) {
  const BufferView foreign = allocate(*vulkan::create_device(private_context()), 4);
  EXPECT_ERROR(device()->create_stream()->submit(Commands{Fill{foreign}}), InvalidArgument, "another device");
}

TEST_P(Vulkan, RefusesFloat64WhereItIsMissing) {
  std::vector<double> data(1);
  const auto gpu = open(device()->description().name + ",minimal");
  const auto body = [](const Builder& k) { k.global(0, DType::f64, 1).store(0, 1.0); };
  EXPECT_ERROR(launch(*gpu, {}, {data}, body), Unsupported, "cast to float32");
}

TEST_P(Vulkan, ReportsALostDevice) {
  const auto context = private_context();
  const auto gpu = vulkan::create_device(context);
  const auto stream = gpu->create_stream();
  stream->submit(Commands{Fill{allocate(*gpu, 4)}});
  context->api.WaitSemaphores = [](VkDevice, const VkSemaphoreWaitInfo*, uint64_t) { return VK_ERROR_DEVICE_LOST; };
  EXPECT_ERROR(stream->mark(false)->wait(), DeviceLost, "open the device again");
}

/// The loader reads its settings once, so these run in a process of their own.
void open_with(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), 1);
  try {
    open("vulkan");
  } catch (const Unsupported& error) {
    std::fputs(error.what(), stderr);
  }
  std::_Exit(0);
}

void expect_refusal(const char* variable, const std::string& value, const char* pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(open_with(variable, value), ::testing::ExitedWithCode(0), pattern);
}

bool has_loader() {
  try {
    return SharedLibrary("libvulkan.so.1").find("vkGetInstanceProcAddr") != nullptr;
  } catch (const Unsupported&) {
    return false;
  }
}

TEST(VulkanStart, NamesAMissingLoader) {
  expect_refusal("TREADLE_VULKAN_LIBRARY", "libmissing.so", "loader is missing .*libmissing.*install it");
}

TEST(VulkanStart, NamesAMissingDriver) {
  if (!has_loader()) GTEST_SKIP() << "no Vulkan loader";
  expect_refusal("VK_DRIVER_FILES", "missing.json", "found no device; install");
}

TEST(VulkanStart, RefusesLavapipeWithTheLoopLimit) {
  const auto manifest = environment("TREADLE_TEST_OLD_LAVAPIPE");
  if (!manifest) GTEST_SKIP() << "TREADLE_TEST_OLD_LAVAPIPE does not name the manifest of Debian 12's lavapipe";
  expect_refusal("VK_DRIVER_FILES", *manifest, "this lavapipe .* ends loops after 65,535 .* use Mesa 26");
}

}  // namespace
}  // namespace treadle::testing
