#include "kernels/pointwise/pointwise.h"

#include <algorithm>

namespace treadle::kernels {
namespace {

/// The neighbouring elements that one invocation takes, so that its accesses become vectors.
int run_length(Recipe& recipe, const Index& count, DType dtype) {
  const Capabilities& capabilities = recipe.capabilities();
  // A word of packed elements must be written by one invocation.
  const int shortest = std::max(1, 8 / bit_width(dtype));
  int run = std::clamp(capabilities.max_vector_bytes * 8 / bit_width(dtype), shortest, 8);
  while (run > shortest && !is_multiple(count, run)) run /= 2;
  return run;
}

/// The runs that one invocation takes. Workgroups that only write would finish faster than a GPU can start them.
int turns_for(Recipe& recipe, const Index& runs) {
  const Capabilities& capabilities = recipe.capabilities();
  const auto is_large = [](const Memory& memory) { return !(memory.length <= 1024).always(); };
  if (capabilities.subgroup_width == 0 || capabilities.slow_compiler ||
      std::ranges::count_if(recipe.memories(), is_large) != 1)
    return 1;
  return recipe.hints().decide(runs >= int64_t{16384} * capabilities.compute_units) ? 4 : 1;
}

/// SIMD loops are fastest on a workgroup of whole innermost lines, or of an even part of one: its indices then need no
/// division along a line.
int simd_workgroup_size(const Shape& in_memory) {
  constexpr int64_t usual = 1024;
  int64_t line = 1;
  for (size_t axis = in_memory.size(); axis-- > 0 && line < 16;) line *= in_memory[axis].constant().value_or(usual);
  if (line <= usual) return static_cast<int>(usual / std::max<int64_t>(line, 1) * std::max<int64_t>(line, 1));
  for (int part = usual; part >= usual / 4; --part) {
    if (line % part == 0) return part;
  }
  return usual;
}

}  // namespace

void for_each_element(Recipe& recipe, std::string_view name, const Shape& shape, const AxisOrder& order, DType dtype,
                      FunctionRef<void(const Builder&, const Coordinates&)> element) {
  const Capabilities& capabilities = recipe.capabilities();
  const Index count = sym::product(shape);
  // A vector of any length keeps the longest runs: its last invocation loops over what is left.
  const bool may_have_rest = shape.size() == 1 && bit_width(dtype) >= 8 && !capabilities.slow_compiler;
  const int run = run_length(recipe, may_have_rest ? count * 8 : count, dtype);
  const Index runs = ceil_div(count, run);
  const Shape in_memory = sym::permuted(shape, order);
  const AxisOrder back = sym::inverse_permutation(order);
  const int workgroup_size =
      capabilities.simd_loops ? simd_workgroup_size(in_memory) : std::min(capabilities.max_workgroup_size, 256);

  recipe.cover(count);
  const bool has_rest = may_have_rest && !is_multiple(count, run);
  const auto take_run = [&](const Builder& k, const Index& number) {
    const Index first = number * run;
    const auto visit = [&](const Index& i) { element(k, sym::permuted(sym::unflatten(first + i, in_memory), back)); };
    k.when(number < (has_rest ? count / run : runs), [&] {
      for (int i = 0; i < run; ++i) k.when(has_rest || is_multiple(count, run) || first + i < count, [&] { visit(i); });
    });
    if (has_rest) k.when(equal(number, count / run), [&] { k.loop(count % run, visit); });
  };
  const int turns = turns_for(recipe, runs);
  recipe.kernel(name, {ceil_div(runs, workgroup_size * turns), workgroup_size}, [&](const Builder& k) {
    if (turns == 1) return take_run(k, k.global_index());
    k.loop(turns, [&](const Index& turn) {
      take_run(k, (k.workgroup_index() * turns + turn) * workgroup_size + k.local_index());
    });
  });
}

Strided materialize(Recipe& recipe, DType dtype, const Shape& shape,
                    FunctionRef<Value(const Builder&, const Coordinates&)> element) {
  const AxisOrder order = sym::row_major_order(shape.size());
  Strided result = recipe.scratch(dtype, shape, order);
  for_each_element(recipe, "pack", shape, order, dtype, [&](const Builder& k, const Coordinates& at) {
    result.memory.in(k).store(result.index(at), element(k, at));
  });
  return result;
}

Strided arranged(Recipe& recipe, const Input& input, const AxisOrder& order, int multiple) {
  Shape padded = input.shape;
  if (!order.empty()) padded[order.back()] = round_up(padded[order.back()], multiple);
  const std::vector<Index> strides = sym::dense_strides(padded, order);
  const auto agrees = [&](int axis) { return input.shape[axis] == 1 || input.strided->strides[axis] == strides[axis]; };
  if (input.strided && padded == input.shape && is_multiple(input.strided->offset, multiple) &&
      std::ranges::all_of(order, agrees)) {
    return {input.strided->memory, input.strided->offset, strides};
  }
  const AxisOrder back = sym::inverse_permutation(order);
  const Strided copy =
      materialize(recipe, input.dtype, sym::permuted(padded, order), [&](const Builder& k, const Coordinates& at) {
        return input.load(k, sym::permuted(at, back), padded == input.shape || at.back() < input.shape[order.back()]);
      });
  return {copy.memory, 0, strides};
}

Input stored(Recipe& recipe, const Input& input) {
  return input.strided ? input
                       : Input::from(arranged(recipe, input, input.order), input.shape, input.order, input.constant);
}

}  // namespace treadle::kernels
