#include "ops/random.h"

#include <bit>

#include "base/hash.h"
#include "graph/tracing.h"
#include "onnx/operators/common.h"

namespace treadle::onnx {
namespace {

/// A node without a seed takes one from its name.
uint64_t key_of(const Call& call) {
  return call.has_attribute("seed") ? std::bit_cast<uint64_t>(call.real("seed"))
                                    : Digest().add(*graph::Origin::current()).low;
}

Shape shape_of(Call& call) {
  return call.has(0) ? call.input(0).shape() : call.sizes_from("shape", 0).value_or(Shape());
}

Value converted(const Call& call, const Value& x) {
  return cast(x, call.dtype("dtype", call.has(0) ? call.input(0).dtype() : DType::f32));
}

Value normal(Call& call) {
  return converted(call, random_normal(shape_of(call), key_of(call)) * call.real("scale", 1) + call.real("mean", 0));
}

Value uniform(Call& call) {
  const double low = call.real("low", 0);
  return converted(call, random_uniform(shape_of(call), key_of(call)) * (call.real("high", 1) - low) + low);
}

}  // namespace

void add_random(Registry& registry) {
  registry.add("Bernoulli", [](Call& call) {
    return converted(call, random_uniform(shape_of(call), key_of(call)) < cast(call.input(0), DType::f32));
  });
  registry.add("RandomNormal", normal);
  registry.add("RandomNormalLike", normal);
  registry.add("RandomUniform", uniform);
  registry.add("RandomUniformLike", uniform);
}

}  // namespace treadle::onnx
