#include <numeric>

#include "device/conformance.h"
#include "ir/trace.h"

namespace treadle::testing {
namespace {

using device::BufferView;
using Commands = std::vector<device::Command>;

class StreamTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (device()) stream_ = device()->create_stream();
  }

  device::Stream& stream() { return *stream_; }

  BufferView allocate(int64_t bytes) {
    return {device()->allocate(round_up(bytes, device::buffer_alignment), device::MemoryKind::device), 0, bytes};
  }

  template <class T>
  BufferView upload(const std::vector<T>& elements) {
    BufferView view = allocate(elements.size() * sizeof(T));
    stream().upload(elements.data(), view);
    return view;
  }

  template <class T = int32_t>
  std::vector<T> download(const BufferView& view) {
    std::vector<T> elements(view.bytes / sizeof(T));
    stream().download(view, elements.data())->wait();
    return elements;
  }

  /// to = from * 2 + addend
  device::Launch doubling(const BufferView& from, const BufferView& to, int addend) {
    if (!program_) {
      const Index n = sym::symbol("n");
      const ir::Kernel kernel =
          ir::trace("doubling", {ceil_div(n, 64), 64}, DType::i32, capabilities(), [&](const Builder& k) {
            const Index i = k.global_index();
            const Value doubled = k.global(0, DType::i32, n).load(i, i < n) * 2;
            k.global(1, DType::i32, n).store(i, doubled + k.scalar("addend", DType::i32), i < n);
          });
      program_ = device()->load(kernel, device()->compile(kernel));
    }
    return {program_,
            ceil_div(to.bytes / 4, 64),
            {from, to},
            {Scalar::from_integer(DType::i32, addend), Scalar::from_integer(DType::i32, to.bytes / 4)}};
  }

 private:
  std::unique_ptr<device::Stream> stream_;
  std::shared_ptr<device::Program> program_;
};

std::vector<int32_t> counting(int count) {
  return tabulate(count, [](int i) { return i; });
}

TREADLE_DEVICE_SUITE(DeviceStreams, StreamTest);

TEST_P(DeviceStreams, TransfersOfAnyLength) {
  for (const int bytes : {1, 7, 256, 1001, (1 << 20) + 3}) {
    std::vector<uint8_t> data = tabulate<uint8_t>(bytes, [](int i) { return i * 31 + i / 256; });
    const std::vector<uint8_t> expected = data;
    const BufferView view = upload(data);
    data.assign(bytes, 0);
    EXPECT_TRUE(download<uint8_t>(view) == expected) << bytes;
  }
}

TEST_P(DeviceStreams, CopiesAndFillsStayInsideTheirViews) {
  const BufferView from = upload(counting(256)), to = upload(poisoned(256));
  stream().submit(Commands{device::Copy{from.slice(256, 40), to.slice(512, 40)}, device::Fill{to.slice(256, 12), 1},
                           device::Copy{to.slice(512, 8), to.slice(768, 8)}});
  EXPECT_TRUE(same(download(to), tabulate(256, [](int i) {
                     if (i >= 64 && i < 67) return 0x01010101;
                     return i >= 128 && i < 138 ? i - 64 : i >= 192 && i < 194 ? i - 128 : poison;
                   })));
  EXPECT_TRUE(same(download(to.slice(512, 8)), {64, 65}));
}

TEST_P(DeviceStreams, CopiesAndFillsStartAndEndOnAnyByte) {
  std::vector<uint8_t> expected = tabulate<uint8_t>(1000, [](int i) { return i; });
  const BufferView from = upload(expected), to = upload(expected);
  stream().submit(Commands{device::Copy{from.slice(3, 301), to.slice(258, 301)}, device::Fill{to.slice(601, 270), 7}});
  std::iota(expected.begin() + 258, expected.begin() + 559, uint8_t{3});
  std::fill_n(expected.begin() + 601, 270, 7);
  EXPECT_TRUE(same(download<uint8_t>(to), expected));
}

TEST_P(DeviceStreams, UploadsOutgrowTheirStagingMemory) {
  constexpr int count = 5'000'003;
  const BufferView buffer = allocate(4 * count);
  std::vector<int32_t> numbers = counting(count);
  stream().upload(numbers.data(), buffer.slice(0, 12));
  stream().upload(numbers.data() + 3, buffer.slice(12, buffer.bytes - 12));
  std::ranges::fill(numbers, 0);
  EXPECT_TRUE(download(buffer) == counting(count));
}

TEST_P(DeviceStreams, WorkRunsInOrder) {
  const BufferView a = upload(counting(1000)), b = allocate(4000), c = allocate(4000);
  stream().submit(Commands{doubling(a, b, 1), doubling(b, a, 2), device::Copy{a, c}});
  stream().upload(std::vector<int32_t>(1000, 5).data(), a);
  stream().submit(Commands{doubling(a, b, 3), doubling(c, a, 4)});
  EXPECT_TRUE(same(download(a), tabulate(1000, [](int i) { return 8 * i + 12; })));
  EXPECT_TRUE(same(download(b), std::vector<int32_t>(1000, 13)));
}

TEST_P(DeviceStreams, KernelsSeeViewsAtAnOffset) {
  const BufferView from = upload(counting(256)), to = upload(poisoned(256));
  stream().submit(Commands{doubling(from.slice(512, 100), to.slice(256, 100), 0)});
  EXPECT_TRUE(same(download(to), tabulate(256, [](int i) { return i >= 64 && i < 89 ? 2 * (i + 64) : poison; })));
}

TEST_P(DeviceStreams, QueuedWorkKeepsItsMemory) {
  const BufferView to = allocate(4000);
  stream().submit(Commands{doubling(upload(counting(1000)), to, 0)});
  upload(poisoned(1000));
  EXPECT_TRUE(same(download(to), tabulate(1000, [](int i) { return 2 * i; })));
}

TEST_P(DeviceStreams, RecordingsReplayOnFreshData) {
  const BufferView state = upload(counting(300));
  const auto recording = [&] {
    const BufferView a = allocate(1200), b = allocate(1200);
    return device()->record(
        {doubling(state, a, 1), doubling(a, b, -7), device::Fill{b.slice(0, 8), 0}, device::Copy{b, state}});
  }();
  EXPECT_TRUE(same(download(state), counting(300))) << "recording must not run anything";
  stream().replay(recording);
  stream().replay(recording);
  EXPECT_TRUE(same(download(state), tabulate(300, [](int i) { return i < 2 ? 0 : 16 * i - 25; })));
  stream().upload(counting(300).data(), state);
  stream().replay(recording);
  EXPECT_TRUE(same(download(state), tabulate(300, [](int i) { return i < 2 ? 0 : 4 * i - 5; })));
}

TEST_P(DeviceStreams, TimedMarksMeasureWork) {
  const BufferView a = upload(counting(1 << 16)), b = allocate(4 << 16);
  const Commands work{doubling(a, b, 0), doubling(b, a, 0)};
  const auto start = stream().mark(true);
  stream().submit(work);
  const auto middle = stream().mark(true);
  stream().submit(work);
  const auto end = stream().mark(true);
  end->wait();
  EXPECT_TRUE(start->is_done() && middle->is_done() && end->is_done());
  EXPECT_GT(middle->seconds_since(*start), 0);
  EXPECT_GT(end->seconds_since(*start), middle->seconds_since(*start));
  EXPECT_LT(end->seconds_since(*start), 60);
}

TEST_P(DeviceStreams, WorksAfterRunningOutOfMemory) {
  EXPECT_THROW(device()->allocate(int64_t{1} << 50, device::MemoryKind::device), OutOfMemory);
  EXPECT_TRUE(same(download(upload(counting(9))), counting(9)));
}

}  // namespace
}  // namespace treadle::testing
