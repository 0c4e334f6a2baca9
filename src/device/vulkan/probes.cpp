#include "device/vulkan/probes.h"

#include <algorithm>

#include "base/format.h"
#include "base/log.h"
#include "ir/trace.h"

namespace treadle::device::vulkan {
namespace {

using kernel::Builder;
using kernel::FragmentRole;
using kernel::Index;
using kernel::Value;

/// Runs one workgroup, which fills a buffer of `length` words.
std::vector<uint32_t> run(Device& device, int invocations, int length,
                          FunctionRef<void(const Builder&, const kernel::Buffer&)> body) {
  const ir::Kernel kernel = ir::trace("probe", {1, invocations}, DType::i32, device.capabilities(),
                                      [&](const Builder& k) { body(k, k.global(0, DType::u32, length)); });
  std::vector<uint32_t> words(length);
  const int64_t bytes = byte_size(DType::u32, length);
  const BufferView view{device.allocate(bytes, MemoryKind::device), 0, bytes};
  const std::unique_ptr<Stream> stream = device.create_stream();
  stream->submit(std::vector<Command>{Fill{view}, Launch{device.load(kernel, device.compile(kernel)), 1, {view}}});
  stream->download(view, words.data())->wait();
  return words;
}

struct Fragment {
  kernel::MatrixShape shape;
  ir::Type type;
  int first;  ///< Of its elements in the probe's output, which go lane by lane.
};

/// Loads a matrix whose elements are their own positions, and writes out what each lane got.
void write_positions(const Builder& k, const Fragment& fragment, const kernel::Buffer& output) {
  const ir::Type& type = fragment.type;
  const kernel::Buffer matrix = k.shared(type.dtype, type.rows * type.columns);
  const Index own = k.local_index() * type.lanes;
  for (int i = 0; i < type.lanes; ++i) matrix.store(own + i, own + i);
  k.barrier();
  const Value loaded = load_fragment(fragment.shape, type.role, matrix, 0, type.columns, false);
  for (int i = 0; i < type.lanes; ++i) output.store(fragment.first + own + i, loaded[i]);
}

std::optional<spirv::FragmentOrder> order_of(const ir::Type& type, std::span<const uint32_t> positions) {
  const auto expected = [&](int lane, int element) {
    const ir::FragmentPosition at = fragment_position(type, lane, element);
    return static_cast<uint32_t>(sym::constant_of(at.row * type.columns + at.column));
  };
  spirv::FragmentOrder order{type};
  for (int element = 0; element < type.lanes; ++element) {
    const auto place = std::ranges::find(positions, expected(0, element)) - positions.begin();
    if (place >= type.lanes) return std::nullopt;
    for (int lane = 0; lane < std::ssize(positions) / type.lanes; ++lane) {
      if (positions[lane * type.lanes + place] != expected(lane, element)) return std::nullopt;
    }
    order.places.push_back(static_cast<uint32_t>(place));
  }
  return order;
}

}  // namespace

bool finishes_long_loops(Device& device) {
  constexpr int rounds = 70000;
  const auto step = [](const auto& state) { return state * 3 + 1; };
  uint32_t expected = 0;
  for (int i = 0; i < rounds; ++i) expected = step(expected);
  const auto count = [&](const Builder& k, const kernel::Buffer& output) {
    const kernel::Variable state = k.variable(k.value(DType::u32, 0));
    k.loop(rounds, [&](const Index&) { state.set(step(state.get())); });
    output.store(0, state.get());
  };
  return run(device, 1, 1, count)[0] == expected;
}

std::vector<spirv::FragmentOrder> find_fragment_orders(Device& device) {
  const int width = device.capabilities().subgroup_width;
  std::vector<Fragment> fragments;
  int length = 0;
  for (const kernel::MatrixShape& shape : device.capabilities().matrix_shapes) {
    for (const FragmentRole role : {FragmentRole::a, FragmentRole::b, FragmentRole::accumulator}) {
      fragments.push_back({shape, ir::Type::fragment(shape, role, width), length});
      length += fragments.back().type.lanes * width;
    }
  }
  const std::vector<uint32_t> positions =
      run(device, width, length, [&](const Builder& k, const kernel::Buffer& output) {
        for (const Fragment& fragment : fragments) write_positions(k, fragment, output);
      });

  std::vector<spirv::FragmentOrder> orders;
  for (const Fragment& fragment : fragments) {
    const auto own = std::span(positions).subspan(fragment.first, fragment.type.lanes * width);
    if (debugging(Debug::ir)) log_line(formatted("the lanes of {} hold {}", fragment.type, own));
    if (auto order = order_of(fragment.type, own)) orders.push_back(std::move(*order));
  }
  if (orders.size() != fragments.size()) orders.clear();
  return orders;
}

}  // namespace treadle::device::vulkan
