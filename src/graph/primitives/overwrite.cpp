#include "graph/primitives/overwrite.h"

#include "kernels/pointwise/pointwise.h"

namespace treadle::graph {
namespace {

using Numbers = std::vector<kernel::Value>;

void add_scaled(Numbers& value, const Numbers& scale, const Numbers& old) {
  const bool is_complex = scale.size() == 2;
  const kernel::Value counts = is_complex ? not_equal(scale[0], 0) | not_equal(scale[1], 0) : not_equal(scale[0], 0);
  Numbers product;
  for (const kernel::Value& part : old) product.push_back(scale[0] * part);
  if (is_complex) product = {product[0] - scale[1] * old[1], product[1] + scale[1] * old[0]};
  for (size_t part = 0; part < value.size(); ++part)
    value[part] = select(counts, value[part] + product[part], value[part]);
}

}  // namespace

void Overwrite::schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                         std::span<const kernels::Output> outputs) const {
  const bool has_mask = std::ssize(inputs) > parts && inputs.back().dtype == DType::boolean;
  const int64_t scale_parts = std::ssize(inputs) - (has_mask ? 1 : 0) - parts;
  const bool has_scale = scale_parts > 0;
  const kernels::Memory& memory = outputs[0].strided->memory;
  const auto element = [&](const kernel::Builder& k, const Coordinates& at) {
    const Expr first = substitute(position, at_position(at)) * parts;
    const auto write = [&] {
      Numbers value;
      Numbers scale;
      Numbers old;
      for (int part = 0; part < parts; ++part) {
        value.push_back(inputs[part].load(k, at, true));
        if (!has_scale) continue;
        if (part < scale_parts) scale.push_back(inputs[parts + part].load(k, at, true));
        old.push_back(widen(memory.in(k).load(first + part)));
      }
      if (has_scale) add_scaled(value, scale, old);
      for (int part = 0; part < parts; ++part) memory.in(k).store(first + part, value[part]);
    };
    has_mask ? k.when(inputs.back().load(k, at, true), write) : write();
  };
  kernels::for_each_element(recipe, name(), inputs[0].shape, order, memory.dtype, element);
}

}  // namespace treadle::graph
