#include <cstdlib>

#include "base/abort_trap.h"
#include "base/system.h"
#include "device/conformance.h"
#include "device/registry.h"
#include "device/webgpu/webgpu_device.h"
#include "ir/trace.h"
#include "support/errors.h"

namespace treadle::testing {
namespace {

using device::BufferView;
using device::MemoryKind;
using device::webgpu::WebGpuDevice;

TEST(WgpuLibrary, NamesWhatIsWrongAndTheRemedy) {
  using device::webgpu::api::Library;
  EXPECT_ERROR(Library::load("no-such-wgpu.so"), Unsupported, "set TREADLE_WGPU_LIBRARY");
  EXPECT_ERROR(Library::load("libm.so.6"), Unsupported, "it is another library");
  EXPECT_ERROR(Library::load(WGPU_OF_ANOTHER_VERSION), Unsupported, "it is version 25.0.2; install wgpu-native 27");
}

TEST(AbortTrap, CatchesOnlyAbortsInsideIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_TRUE(survives_abort([] {}));
  for (int i = 0; i < 2; ++i) EXPECT_FALSE(survives_abort([] { std::abort(); }));
  EXPECT_EXIT(std::abort(), ::testing::KilledBySignal(SIGABRT), "");
}

/// Prints why WebGPU cannot be opened with the Vulkan driver `manifest`. It needs a process that has opened none.
[[noreturn]] void report_opening(const std::string& manifest) {
  setenv("VK_DRIVER_FILES", manifest.c_str(), 1);
  try {
    device::open("webgpu");
  } catch (const Unsupported& error) {
    std::fputs(error.what(), stderr);
  }
  std::_Exit(0);
}

class WebGpuDrivers : public ::testing::Test {
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    try {
      device::webgpu::wgpu();
    } catch (const Unsupported& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

TEST_F(WebGpuDrivers, NoAdapter) {
  EXPECT_EXIT(report_opening("no-such-driver.json"), ::testing::ExitedWithCode(0), "found no adapter; install");
}

TEST_F(WebGpuDrivers, LavapipeWithTheLoopLimit) {
  const auto manifest = environment("TREADLE_TEST_OLD_LAVAPIPE");
  if (!manifest) GTEST_SKIP() << "TREADLE_TEST_OLD_LAVAPIPE names no manifest of lavapipe 22";
  EXPECT_EXIT(report_opening(*manifest), ::testing::ExitedWithCode(0), "lavapipe.*ends loops.*install a newer");
}

std::vector<std::string> webgpu_names() {
  std::vector<std::string> names = device_names();
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("webgpu"); });
  return names;
}

using WebGpu = DeviceTest;
INSTANTIATE_TEST_SUITE_P(On, WebGpu, ::testing::ValuesIn(webgpu_names()), device_label);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(WebGpu);

device::Launch increment(device::Device& device, const BufferView& from, const BufferView& to) {
  const ir::Kernel kernel = ir::trace("increment", {1, 64}, DType::i32, device.capabilities(), [](const Builder& k) {
    k.global(1, DType::i32, 64).store(k.local_index(), k.global(0, DType::i32, 64).load(k.local_index()) + 1);
  });
  const auto program = device.load(kernel, device.compile(kernel));
  const bool reads_first = program->signature().buffers[0].slot == 0;
  return {program, 1, {reads_first ? from : to, reads_first ? to : from}};
}

TEST_P(WebGpu, ALostDeviceIsAnErrorAndCanBeOpenedAgain) {
  {
    const auto doomed = std::static_pointer_cast<WebGpuDevice>(device::open(device_name()));
    const auto stream = doomed->create_stream();
    const BufferView arena{doomed->allocate(512, MemoryKind::device), 0, 512};
    const auto recording = doomed->record({increment(*doomed, arena.slice(0, 256), arena.slice(256, 256))});
    stream->replay(recording);
    device::webgpu::wgpu().DeviceDestroy(doomed->context()->device());
    // wgpu panics when it is given a command buffer for a device that has gone.
    EXPECT_ERROR(stream->replay(recording), DeviceLost, "open the device again");
    EXPECT_ERROR(stream->mark(false)->wait(), DeviceLost, "was lost");
    EXPECT_ERROR(doomed->allocate(256, MemoryKind::device), DeviceLost, "was lost");
  }
  std::vector<int32_t> out = poisoned(1);
  launch(*device::open(device_name()), {}, {out}, [](const Builder& k) { k.global(0, DType::i32, 1).store(0, 7); });
  EXPECT_EQ(out[0], 7);
}

TEST_P(WebGpu, ReadsAndWritesViewsOfOneBuffer) {
  const auto stream = device()->create_stream();
  const BufferView arena{device()->allocate(512, MemoryKind::device), 0, 512};
  const BufferView first = arena.slice(0, 256);
  const BufferView second = arena.slice(256, 256);
  std::vector<int32_t> numbers = tabulate(64, [](int i) { return i; });
  stream->upload(numbers.data(), first);
  const auto recording = device()->record({increment(*device(), first, second), increment(*device(), second, first)});
  for (int i = 0; i < 3; ++i) stream->replay(recording);
  stream->download(first, numbers.data())->wait();
  EXPECT_TRUE(same(numbers, tabulate(64, [](int i) { return i + 6; })));
}

TEST_P(WebGpu, DefaultLimitsRefuseWhatExceedsThem) {
  const auto held = device::open(device_name().substr(0, device_name().find(',')) + ",limits=default");
  const int64_t bytes = held->capabilities().max_buffer_bytes + 256;
  EXPECT_EQ(bytes, (128 << 20) + 256);
  const BufferView large{held->allocate(bytes, MemoryKind::device), 0, bytes};
  EXPECT_ERROR(held->record({increment(*held, large, large.slice(0, 256))}), Unsupported, "use a smaller batch");
  EXPECT_ERROR(held->allocate(257 << 20, MemoryKind::device), OutOfMemory, "over the limit of 256");
  std::vector<double> reals(1);
  EXPECT_ERROR(launch(*held, {}, {reals}, [](const Builder& k) { k.global(0, DType::f64, 1).store(0, 1.5); }),
               Unsupported, "cast to float32");
  EXPECT_ERROR(device::open("webgpu,limits=none"), InvalidArgument, "limits can only be 'default'");
}

TEST_P(WebGpu, BarriersUnderConditionsReadFromMemory) {
  std::vector<int32_t> counts{3, 0, 5};
  std::vector<int32_t> out = poisoned(96);
  launch(*device(), {3, 32}, {counts, out}, [](const Builder& k) {
    const Index lane = k.local_index();
    const Value count = k.global(0, DType::i32, 3).load(k.workgroup_index());
    const Buffer ring = k.shared(DType::i32, 32);
    const Variable held = k.variable(k.value(DType::i32, lane));
    const auto rotate = [&] {
      ring.store(lane, held.get());
      k.barrier();
      held.set(ring.load((lane + 1) % 32));
      k.barrier();
    };
    k.loop(k.index(count, 100), [&](const Index&) { rotate(); });
    k.when(count > 4, rotate);
    const Variable left = k.variable(count);
    k.do_while([&] {
      rotate();
      left.set(left.get() - 2);
      return left.get() > 0;
    });
    k.global(1, DType::i32, 96).store(k.global_index(), held.get());
  });
  const std::vector<int> rotations{3 + 2, 1, 5 + 1 + 3};
  EXPECT_TRUE(same(out, tabulate(96, [&](int i) { return (i + rotations[i / 32]) % 32; })));
}

TEST_P(WebGpu, RoundingToHalfAndBackIsNotSkipped) {
  std::vector<float> numbers{1.0001F, 2049, 1e-7F, -3.14159F};
  launch(*device(), {1, 4}, {numbers}, [](const Builder& k) {
    const Buffer data = k.global(0, DType::f32, 4);
    data.store(k.local_index(), widen(cast(data.load(k.local_index()), DType::f16)));
  });
  EXPECT_TRUE(same(numbers, {1, 2048, 0x1p-23F, -3.140625F}));
}

TEST_P(WebGpu, SixtyFourBitIndices) {
  std::vector<int64_t> out(100);
  const Index length = sym::symbol("length");
  const auto body = [&](const Builder& k) {
    k.loop(2, [&](const Index& half) {
      const Index i = half * 64 + k.global_index();
      k.global(0, DType::i64, length).store(i, (i * (int64_t{1} << 40) + length) / 1000, i < length);
    });
  };
  launch(*device(), {2, 32}, {out}, body, {{"length", 100}}, DType::i64);
  EXPECT_TRUE(same(out, tabulate<int64_t>(100, [](int i) { return (i * (int64_t{1} << 40) + 100) / 1000; })));
}

}  // namespace
}  // namespace treadle::testing
