#include "array/stacks.h"

#include "lazy/layout.h"

namespace treadle::array {

Shape joined(Shape batch, const Shape& sizes) {
  batch.insert(batch.end(), sizes.begin(), sizes.end());
  return batch;
}

Tensor stacked(const Tensor& x, const Shape& batch, int rank) {
  const Shape own(x.shape().end() - rank, x.shape().end());
  return reshape(broadcast_to(x, joined(batch, own)), joined({lazy::element_count(batch)}, own));
}

Tensor unstacked(const Tensor& stack, const Shape& batch) {
  return copy(reshape(stack, joined(batch, {stack.shape().begin() + 1, stack.shape().end()})));
}

}  // namespace treadle::array
