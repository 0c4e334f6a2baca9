// What only the CUDA device does. The conformance suite covers the rest.
#include "device/cuda/device.h"

#include <numeric>

#include "base/parallel.h"
#include "device/cuda/memory.h"
#include "device/cuda/program.h"
#include "device/registry.h"
#include "ir/trace.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/launch.h"

namespace treadle::device::cuda {
namespace {

using enum DType;
using kernel::Builder;

class CudaDeviceTest : public testing::DeviceTest {
 protected:
  CudaDevice& gpu() const { return dynamic_cast<CudaDevice&>(*device()); }

  BufferView allocate(int64_t words, MemoryKind kind = MemoryKind::device) const {
    return {gpu().allocate(words * 4, kind), 0, words * 4};
  }

  std::shared_ptr<Program> build(const ir::LaunchShape& shape, FunctionRef<void(const Builder&)> body) const {
    const ir::Kernel traced = ir::trace("test", shape, i32, capabilities(), body);
    return gpu().load(traced, gpu().compile(traced));
  }
};

INSTANTIATE_TEST_SUITE_P(On, CudaDeviceTest, ::testing::Values("cuda"), testing::device_label);

std::vector<int32_t> counting(int count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::vector<int32_t> read(Stream& stream, const BufferView& buffer) {
  std::vector<int32_t> words(buffer.bytes / 4, -1);
  stream.download(buffer, words.data())->wait();
  return words;
}

TEST_P(CudaDeviceTest, OverlappingKernelsSeeTheirPredecessors) {
  // The kernel is slow and leaves most of the GPU free, so its successor certainly starts early.
  constexpr int count = 1024, launches = 40, rounds = 5000;
  const auto program = build({count / 64, 64}, [](const Builder& k) {
    const kernel::Variable x = k.variable(k.global(0, u32, count).load(count - 1 - k.global_index()));
    k.loop(rounds, [&](const kernel::Index&) { x.set((x.get() ^ x.get() >> 7) * 5 + 1); });
    k.global(1, u32, count).store(k.global_index(), x.get());
  });
  std::vector<int32_t> expected = counting(count);
  for (int32_t& element : expected) {
    auto x = static_cast<uint32_t>(element);
    for (int i = 0; i < launches * rounds; ++i) x = (x ^ x >> 7) * 5 + 1;
    element = static_cast<int32_t>(x);
  }
  const std::array buffers{allocate(count), allocate(count)};
  std::vector<Command> chain;
  for (int i = 0; i < launches; ++i)
    chain.emplace_back(Launch{program, count / 64, {buffers[i % 2], buffers[1 - i % 2]}});
  const auto stream = gpu().create_stream();
  for (const bool as_graph : {false, true}) {
    stream->upload(counting(count).data(), buffers[0]);
    as_graph ? stream->replay(gpu().record(chain)) : stream->submit(chain);
    EXPECT_EQ(read(*stream, buffers[0]), expected) << as_graph;
  }
}

TEST_P(CudaDeviceTest, GraphsHoldCooperativeAndClusterLaunches) {
  const auto increment = [](const Builder& k) {
    const kernel::Buffer counts = k.global(0, i32, 512);
    counts.store(k.global_index(), counts.load(k.global_index()) + 1);
  };
  const BufferView counts = allocate(512);
  std::vector<Command> commands{Fill{counts, 0}};
  for (const ir::LaunchShape& shape : {ir::LaunchShape{16, 32},
                                       {.workgroups = 16, .workgroup_size = 32, .cooperative = true},
                                       {16, 32, capabilities().max_cluster_size},
                                       {16, 32}})
    commands.emplace_back(Launch{build(shape, increment), 16, {counts}});
  const auto stream = gpu().create_stream();
  stream->replay(gpu().record(commands));
  EXPECT_EQ(read(*stream, counts), std::vector<int32_t>(512, 4));

  std::get<Launch>(commands[2]).workgroups = 1 << 20;
  EXPECT_ERROR(stream->submit(commands), InvalidArgument, "cooperative");
  EXPECT_EQ(read(*stream, counts), std::vector<int32_t>(512, 1));
}

TEST_P(CudaDeviceTest, KernelsReachPinnedManagedAndBorrowedMemory) {
  const auto program =
      build({1, 64}, [](const Builder& k) { k.global(0, i32, 64).store(k.local_index(), k.local_index()); });
  const auto stream = gpu().borrow_stream(nullptr);
  for (const MemoryKind kind : {MemoryKind::pinned, MemoryKind::managed}) {
    const BufferView owned = allocate(64, kind);
    auto* const words = static_cast<int32_t*>(owned.allocation->address());
    std::fill_n(words, 64, -1);
    stream->submit(std::vector<Command>{Launch{program, 1, {{borrow(gpu().context(), words, 256), 0, 256}}}});
    stream->mark(false)->wait();
    EXPECT_EQ(std::vector(words, words + 64), counting(64));
  }
  EXPECT_ERROR(borrow(gpu().context(), counting(4).data(), 16), InvalidArgument, "not all memory of cuda:0");
}

TEST_P(CudaDeviceTest, CompilesOnManyThreads) {
  std::vector<std::vector<int32_t>> results(16, std::vector<int32_t>(1));
  parallel_for(16, [&](int64_t i) {
    testing::launch(gpu(), {}, {results[i]}, [&](const Builder& k) { k.global(0, i32, 1).store(0, i + 100); });
  });
  for (int i = 0; i < 16; ++i) EXPECT_EQ(results[i][0], i + 100);
}

TEST_P(CudaDeviceTest, SharedMemoryLimitsOccupancy) {
  const auto occupancy = [&](int64_t shared_bytes) {
    const auto program = build({1, 64}, [&](const Builder& k) {
      const kernel::Buffer staged = k.shared(u8, shared_bytes);
      staged.store(k.local_index(), 1);
      k.global(0, u8, 1).store(0, staged.load(k.local_index()));
    });
    return dynamic_cast<const CudaProgram&>(*program).occupancy();
  };
  EXPECT_GE(occupancy(64), 16);
  EXPECT_EQ(occupancy(capabilities().max_shared_bytes), 1);
}

TEST_P(CudaDeviceTest, SettingsLowerTheTarget) {
  const auto turing = open("cuda,arch=sm_75");
  EXPECT_FALSE(turing->capabilities().async_copy);
  EXPECT_EQ(turing->capabilities().compute_units, capabilities().compute_units);
  EXPECT_EQ(turing->compiler_identity() == gpu().compiler_identity(), compute_capability(0) == 75);
  EXPECT_EQ(open("cuda,overlap=0")->compiler_identity() == gpu().compiler_identity(), compute_capability(0) < 90);
  EXPECT_ERROR(open("cuda,arch=sm_999"), InvalidArgument, "arch must be from sm_75");
}

TEST_P(CudaDeviceTest, AFaultLosesTheDeviceAndExitStaysClean) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto fault = [&] {
    static const BufferView outlives_main = allocate(1);
    const auto program = build({}, [](const Builder& k) { k.global(0, i32, 1).store(0, 1); });
    const auto stream = gpu().create_stream();
    const auto write_nowhere = [&] {
      stream->submit(std::vector<Command>{Launch{program, 1, {BufferView{}}}});
      stream->mark(false)->wait();
    };
    return testing::throws<DeviceLost>(write_nowhere, "illegal memory access") ? 0 : 1;
  };
  EXPECT_EXIT(std::exit(fault()), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace treadle::device::cuda
