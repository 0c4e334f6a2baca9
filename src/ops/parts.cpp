#include "ops/parts.h"

#include "base/error.h"
#include "graph/primitives/parts.h"
#include "ops/create.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

/// The tensor that `x` is part `which` of; null if there is none.
const graph::Node* whole_of(const Value& x, int which) {
  const auto* part = x.node().as<graph::Part>();
  return part != nullptr && part->which == which ? &x.node().input(0) : nullptr;
}

}  // namespace

Value interleave(const Parts& parts) {
  const Value& real = parts.real;
  const Value imaginary = parts.imaginary ? parts.imaginary : full(real.shape(), Scalar::from_integer(real.dtype(), 0));
  require(real.dtype() == imaginary.dtype(), "the parts of a complex tensor must have one type, got {} and {}",
          real.dtype(), imaginary.dtype());
  if (whole_of(real, 0) != nullptr && whole_of(real, 0) == whole_of(imaginary, 1)) return real.node().inputs[0];
  TensorType type = real.type();
  type.shape.emplace_back(2);
  return apply_primitive(graph::Interleave(), {real, conform(imaginary, real.shape(), "the imaginary part")}, type);
}

Parts deinterleave(const Value& pairs) {
  if (pairs.node().as<graph::Interleave>() != nullptr) return {pairs.node().inputs[0], pairs.node().inputs[1]};
  require(pairs.rank() > 0 && hints().decide(equal(pairs.shape().back(), 2)),
          "complex numbers need a last axis of size 2, got the shape {}", describe(pairs.shape()));
  Shape shape = pairs.shape();
  shape.back() = 2;
  const Value whole = conform(pairs, shape, "the complex numbers");
  shape.pop_back();
  return {apply_primitive(graph::Part(0), {whole}, {whole.dtype(), shape}),
          apply_primitive(graph::Part(1), {whole}, {whole.dtype(), shape})};
}

}  // namespace treadle::ops
