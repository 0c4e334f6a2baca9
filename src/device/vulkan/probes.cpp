#include "device/vulkan/probes.h"

#include <algorithm>

#include "ir/trace.h"

namespace treadle::device::vulkan {
namespace {

using kernel::Builder;
using kernel::FragmentRole;
using kernel::Index;
using kernel::Value;

/// Whether `test` holds for every invocation of one workgroup.
bool holds_on(Device& device, int invocations, FunctionRef<Value(const Builder&)> test) {
  const ir::Kernel kernel =
      ir::trace("probe", {1, invocations}, DType::i32, device.capabilities(),
                [&](const Builder& k) { k.global(0, DType::i32, invocations).store(k.local_index(), test(k)); });
  std::vector<int32_t> answers(invocations);
  const int64_t bytes = byte_size(DType::i32, invocations);
  const BufferView view{device.allocate(bytes, MemoryKind::device), 0, bytes};
  const std::unique_ptr<Stream> stream = device.create_stream();
  stream->submit(std::vector<Command>{Fill{view}, Launch{device.load(kernel, device.compile(kernel)), 1, {view}}});
  stream->download(view, answers.data())->wait();
  return std::ranges::count(answers, 1) == invocations;
}

/// Loads a fragment whose elements are their own positions.
Value is_laid_out_as_known(const Builder& k, const kernel::MatrixShape& shape, FragmentRole role) {
  const ir::Type type = ir::Type::fragment(shape, role, k.subgroup_width());
  const kernel::Buffer matrix = k.shared(type.dtype, type.rows * type.columns);
  for (int i = 0; i < type.lanes; ++i) matrix.store(k.local_index() * type.lanes + i, k.local_index() * type.lanes + i);
  k.barrier();
  const Value fragment = load_fragment(shape, role, matrix, 0, type.columns, false);
  Value matches = k.value(DType::boolean, 1);
  for (int i = 0; i < type.lanes; ++i) {
    const ir::FragmentPosition at = fragment_position(type, k.local_index(), i);
    matches = matches & equal(fragment[i], at.row * type.columns + at.column);
  }
  return matches;
}

}  // namespace

bool finishes_long_loops(Device& device) {
  constexpr int rounds = 70000;
  const auto step = [](const auto& state) { return state * 3 + 1; };
  uint32_t expected = 0;
  for (int i = 0; i < rounds; ++i) expected = step(expected);
  return holds_on(device, 1, [&](const Builder& k) {
    const kernel::Variable state = k.variable(k.value(DType::u32, 0));
    k.loop(rounds, [&](const Index&) { state.set(step(state.get())); });
    return equal(state.get(), expected);
  });
}

bool has_known_fragment_layout(Device& device) {
  return holds_on(device, device.capabilities().subgroup_width, [&](const Builder& k) {
    Value matches = k.value(DType::boolean, 1);
    for (const kernel::MatrixShape& shape : device.capabilities().matrix_shapes) {
      for (const FragmentRole role : {FragmentRole::a, FragmentRole::b, FragmentRole::accumulator})
        matches = matches & is_laid_out_as_known(k, shape, role);
    }
    return matches;
  });
}

}  // namespace treadle::device::vulkan
