#include "treadle/stream.h"

#include <numeric>

#include "support/devices.h"
#include "support/errors.h"
#include "treadle/kernel.h"
#include "treadle/memory.h"

namespace treadle::testing {
namespace {

using enum DType;
using kernel::Builder;
using Words = std::vector<uint32_t>;

/// Scrambles the first word of one tensor into that of another, slowly enough for a GPU's streams to race.
class SlowKernel {
 public:
  explicit SlowKernel(const Device& device)
      : rounds_(device.info().name.starts_with("cuda") ? 2'000'000 : 1000),
        kernel_(device, "slow", {.workgroup_size = 1}, [&](const Builder& k) {
          const kernel::Variable x = k.variable(k.value(u32, 1));
          k.loop(rounds_, [&](const kernel::Index&) { x.set(next(x.get())); });
          k.global(1, u32, 1).store(0, x.get() + k.global(0, u32, 1).load(0, true, kernel::MemoryOrder::acquire));
        }) {}

  Tensor operator()(const Tensor& in) const {
    Tensor out = Tensor(Words{0}, {1}).to(*in.device());
    kernel_.launch({in, out});
    return out;
  }

  /// What each launch adds.
  uint32_t step() const {
    uint32_t x = 1;
    for (int i = 0; i < rounds_; ++i) x = next(x);
    return x;
  }

 private:
  template <class T>
  static T next(const T& x) {
    return (x ^ x >> 7) * 5 + 1;
  }

  int rounds_;
  Kernel kernel_;
};

TREADLE_DEVICE_SUITE(UserStreams, DeviceTest);

TEST_P(UserStreams, ShareTensorsInOrder) {
  const Device first(device_name()), second = new_stream(first);
  EXPECT_NE(first, second);
  const SlowKernel slow(first);
  std::optional made = slow(Tensor(Words{5}, {1}).to(first));
  EXPECT_EQ(made->to(second).data(), made->data());
  const Tensor result = slow(made->to(second));
  // The first stream now reuses the memory that the second has yet to read.
  made.reset();
  const std::array overwriting{Tensor(Words{0}, {1}).to(first), Tensor(Words{0}, {1}).to(first)};
  EXPECT_EQ(result.to_vector<uint32_t>(), Words{5 + 2 * slow.step()});
  const Kernel both(first, "both", {}, [](const Builder& k) { k.global(1, u32, 1); });
  EXPECT_ERROR(both.launch({overwriting[0], result}), InvalidArgument, "different streams");
}

TEST_P(UserStreams, EventsTimeAndOrderWork) {
  const Device first(device_name()), second = new_stream(first);
  const SlowKernel slow(first);
  const Event start(first);
  slow(Tensor(Words{5}, {1}).to(first));
  const Event end(first);
  end.precede(second);
  Event(second).wait();
  EXPECT_TRUE(end.is_done());
  EXPECT_GT(end.seconds_since(start), 0);
  EXPECT_ERROR(end.seconds_since(Event(Device("cpu,threads=1"))), InvalidArgument, "different devices");
  EXPECT_ERROR(first.record([&] { const Event inside(first); }), InvalidArgument, "being recorded");
}

TREADLE_DEVICE_SUITE(UserMemory, DeviceTest);

TEST_P(UserMemory, PinnedAndManagedTensorsReachTheHost) {
  const Device device(device_name());
  const Tensor resident = Tensor::empty(u32, {3}, device);
  EXPECT_ERROR(host_data(resident), InvalidArgument, "pinned_tensor or managed_tensor");
  for (const auto make : {pinned_tensor, managed_tensor}) {
    if (device_name().starts_with("webgpu") || (make == managed_tensor && device_name().starts_with("vulkan"))) {
      EXPECT_THROW(make(u32, {3}, device), Unsupported);
      continue;
    }
    const Tensor in = make(u32, {3}, device), out = make(u32, {3}, device);
    std::ranges::copy(Words{7, 8, 9}, static_cast<uint32_t*>(host_data(in)));
    copy(in, resident);
    copy(resident, out);
    device.synchronize();
    const auto* words = static_cast<const uint32_t*>(host_data(out));
    EXPECT_EQ(Words(words, words + 3), (Words{7, 8, 9}));
  }
}

TEST_P(UserMemory, CopiesRectangles) {
  const Device device(device_name());
  std::vector<uint8_t> numbers(15);
  std::iota(numbers.begin(), numbers.end(), 1);
  const Tensor from(numbers, {3, 5}), to = Tensor(std::vector<uint8_t>(12), {3, 4}).to(device);
  copy_2d(from, to, {.rows = 2, .columns = 3, .from_row = 1, .from_column = 2, .to_row = 0, .to_column = 1});
  const Recording corner = device.record([&] { copy_2d(from, to, {.rows = 2, .columns = 1, .to_row = 1}); });
  corner.replay();
  EXPECT_EQ(to.to_vector<uint8_t>(), (std::vector<uint8_t>{0, 8, 9, 10, 1, 13, 14, 15, 6, 0, 0, 0}));

  EXPECT_ERROR(copy_2d(from, to, {3, 5}), InvalidArgument, "do not lie in a matrix of shape [3, 4]");
  EXPECT_ERROR(copy_2d(from, to, {1, 1, -1}), InvalidArgument, "from (-1, 0)");
  EXPECT_ERROR(copy_2d(Tensor(numbers, {15}), to, {}), InvalidArgument, "takes matrices");
  EXPECT_ERROR(copy(from, to), InvalidArgument, "the shape [3, 5] into [3, 4]");
  EXPECT_ERROR(copy(to, to), InvalidArgument, "share memory");
  EXPECT_ERROR(copy(from, from), InvalidArgument, "into a device tensor");
  EXPECT_ERROR(copy(Tensor(Words(12), {3, 4}), to), InvalidArgument, "uint32 into uint8");
}

TEST(CallersMemory, NeedsCuda) {
  EXPECT_ERROR(wrap_device_memory(u8, {0}, nullptr, Device("cpu")), Unsupported, "needs a CUDA device");
  EXPECT_ERROR(on_cuda_stream(Device("cpu"), nullptr), Unsupported, "needs a CUDA device");
}

using CallersStream = DeviceTest;
INSTANTIATE_TEST_SUITE_P(On, CallersStream, ::testing::Values("cuda"), device_label);

TEST_P(CallersStream, OrdersWorkOnTheCallersMemory) {
  const Device device(device_name()), caller = new_stream(device);
  const Device borrowed = on_cuda_stream(device, cuda_stream(caller));
  EXPECT_EQ(borrowed, on_cuda_stream(device, cuda_stream(caller)));
  EXPECT_NE(borrowed, on_cuda_stream(device, nullptr));
  const SlowKernel slow(device);
  const Tensor callers = slow(Tensor(Words{5}, {1}).to(caller));
  auto* const address = static_cast<char*>(const_cast<void*>(callers.data()));
  const auto owner = std::make_shared<int>();
  std::optional wrapped = wrap_device_memory(u32, {1}, address, borrowed, owner);
  EXPECT_EQ(wrapped->to_vector<uint32_t>(), Words{5 + slow.step()});
  EXPECT_EQ(owner.use_count(), 2);
  wrapped.reset();
  EXPECT_EQ(owner.use_count(), 1);

  EXPECT_ERROR(wrap_device_memory(u32, {1}, address + 4, device), InvalidArgument, "aligned to 16 bytes");
  EXPECT_ERROR(wrap_device_memory(u32, {1}, Words(8).data(), device), InvalidArgument, "not all memory of cuda:0");
}

}  // namespace
}  // namespace treadle::testing
