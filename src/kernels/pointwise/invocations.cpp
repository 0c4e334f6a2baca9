#include "kernels/pointwise/invocations.h"

namespace treadle::kernels {

void for_each_invocation(Recipe& recipe, std::string_view name, const Shape& shape,
                         FunctionRef<void(const Builder&, const Coordinates&)> body) {
  const Index count = sym::product(shape);
  const int workgroup_size = std::min(recipe.capabilities().max_workgroup_size, 256);
  recipe.cover(count);
  recipe.kernel(name, {ceil_div(count, workgroup_size), workgroup_size}, [&](const Builder& k) {
    k.when(k.global_index() < count, [&] { body(k, sym::unflatten(k.global_index(), shape)); });
  });
}

}  // namespace treadle::kernels
