#include "kernels/recipe.h"

#include "ir/trace.h"

namespace treadle::kernels {
namespace {

constexpr const char* repeat_counter = "$repeat";

}  // namespace

Index Recipe::largest(const Index& extent) const {
  if (!turns_) return extent;
  return max(substitute(extent, {{repeat_counter, 0}}), substitute(extent, {{repeat_counter, max(*turns_ - 1, 0)}}));
}

Memory Recipe::scratch(DType dtype, const Index& length) {
  cover(length);
  return memories_.emplace_back(Memory{static_cast<int>(memories_.size()), dtype, largest(length)});
}

Strided Recipe::scratch(DType dtype, const Shape& shape, const AxisOrder& order) {
  return {scratch(dtype, sym::product(shape)), 0, sym::dense_strides(shape, order)};
}

void Recipe::cover(const Index& extent) {
  // Half of what 32 bits hold, since tiles overhang the ends of tensors.
  constexpr int64_t narrow_limit = int64_t{1} << 30;
  if (index_type_ == DType::i32 && hints_.decide(largest(extent) > narrow_limit)) index_type_ = DType::i64;
}

void Recipe::kernel(std::string_view name, const ir::LaunchShape& launch, FunctionRef<void(const Builder&)> body) {
  if (launch.workgroups == 0) return;
  cover(launch.workgroups * launch.workgroup_size);
  passes_.push_back({ir::trace(name, launch, index_type_, *capabilities_, body)});
}

void Recipe::zero(const Memory& memory) { passes_.push_back({.slots = {memory.slot}}); }

void Recipe::transfer(Transfer work, const Memory& from, const Memory& to) {
  passes_.push_back({.slots = {from.slot, to.slot}, .transfer = std::move(work)});
}

void Recipe::repeat(const Index& count, FunctionRef<void(const Index&)> body) {
  const size_t first = passes_.size();
  turns_ = count;
  body(sym::index_symbol(repeat_counter, count));
  turns_.reset();
  repeats_.push_back({first, passes_.size(), count, repeat_counter});
}

}  // namespace treadle::kernels
