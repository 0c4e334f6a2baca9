#include "nn/own_kernel.h"

#include "graph/primitives/procedure.h"
#include "kernels/pointwise/pointwise.h"
#include "ops/marks.h"

namespace treadle::nn {

ops::Value in_own_kernel(std::string_view name, const ops::Value& x) {
  const auto schedule = [name](kernels::Recipe& recipe, std::span<const kernels::Input> in,
                               std::span<const kernels::Output> out) {
    kernels::for_each_element(recipe, name, out[0].shape, out[0].order, out[0].dtype,
                              [&](const kernel::Builder& k, const ops::Coordinates& at) {
                                out[0].store(k, at, in[0].load(k, at, true), true);
                              });
  };
  return ops::known_as("cast", {x}, apply_primitive(graph::Procedure(name, schedule), {x}, x.type()));
}

}  // namespace treadle::nn
