#include "autograd/site.h"

#include "graph/primitives/leaves.h"
#include "ops/create.h"

namespace treadle::autograd {

Values Site::inputs() const {
  Values all;
  for (const Value& each : node().inputs) all.push_back(ops::apart(each));
  return all;
}

Value Site::result(size_t position) const {
  const auto* composite = node().as<graph::Composite>();
  if (composite == nullptr) return ops::apart(value);
  const Value& computed = composite->values[position];
  const Value origin = apply_primitive(graph::Result(position), {value}, computed.type());
  return ops::apart(apply_primitive(graph::Alias(origin), {computed}, computed.type()));
}

Value Site::cotangent(size_t position) const {
  if (cotangents[position]) return cotangents[position];
  const graph::TensorType& type = node().results[position];
  return ops::full(type.shape, Scalar::from_double(type.dtype, 0));
}

}  // namespace treadle::autograd
