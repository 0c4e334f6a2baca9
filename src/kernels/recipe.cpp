#include "kernels/recipe.h"

#include "ir/trace.h"

namespace treadle::kernels {

Memory Recipe::scratch(DType dtype, const Index& length) {
  cover(length);
  return memories_.emplace_back(Memory{static_cast<int>(memories_.size()), dtype, length});
}

Strided Recipe::scratch(DType dtype, const Shape& shape, const AxisOrder& order) {
  return {scratch(dtype, sym::product(shape)), 0, sym::dense_strides(shape, order)};
}

void Recipe::cover(const Index& extent) {
  // Half of what 32 bits hold, since tiles overhang the ends of tensors.
  constexpr int64_t narrow_limit = int64_t{1} << 30;
  if (index_type_ == DType::i32 && hints_.decide(extent > narrow_limit)) index_type_ = DType::i64;
}

void Recipe::kernel(std::string_view name, const ir::LaunchShape& launch, FunctionRef<void(const Builder&)> body) {
  if (launch.workgroups == 0) return;
  cover(launch.workgroups * launch.workgroup_size);
  passes_.push_back({ir::trace(name, launch, index_type_, *capabilities_, body)});
}

void Recipe::zero(const Memory& memory) { passes_.push_back({.zeroed_slot = memory.slot}); }

void Recipe::repeat(const Index& count, FunctionRef<void(const Index&)> body) {
  const std::string counter = "$repeat";
  const size_t first = passes_.size();
  body(sym::index_symbol(counter, count));
  repeats_.push_back({first, passes_.size(), count, counter});
}

}  // namespace treadle::kernels
