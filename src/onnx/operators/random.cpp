#include "ops/random.h"

#include <algorithm>
#include <bit>

#include "onnx/file/document.h"
#include "onnx/operators/common.h"
#include "ops/ordering.h"

namespace treadle::onnx {
namespace {

bool lacks_seed(const Node& node) { return std::ranges::count(node.attributes, "seed", &Attribute::name) == 0; }

void add_drawing(Registry& registry, std::string name, Value (*draw)(Call&, const Value& key)) {
  const auto trace = [draw](Call& call) {
    return Results{
        draw(call, call.entropy() ? call.entropy() : random_key(std::bit_cast<uint64_t>(call.real("seed"))))};
  };
  registry.add(std::move(name), Operator{.trace = trace, .needs_entropy = lacks_seed});
}

Shape drawn_shape(Call& call) {
  return call.has(0) ? call.input(0).shape() : call.sizes_from("shape", 0).value_or(Shape());
}

Value as_drawn_type(const Call& call, const Value& x) {
  return cast(x, call.dtype("dtype", call.has(0) ? call.input(0).dtype() : DType::f32));
}

Value draw_normal(Call& call, const Value& key) {
  return as_drawn_type(call, random_normal(drawn_shape(call), key) * call.real("scale", 1) + call.real("mean", 0));
}

Value draw_uniform(Call& call, const Value& key) {
  const double low = call.real("low", 0);
  return as_drawn_type(call, random_uniform(drawn_shape(call), key) * (call.real("high", 1) - low) + low);
}

Value draw_bernoulli(Call& call, const Value& key) {
  return as_drawn_type(call, random_uniform(drawn_shape(call), key) < cast(call.input(0), DType::f32));
}

/// A sample is the number of classes whose cumulative weight it passes.
Value draw_multinomial(Call& call, const Value& key) {
  const Value logits = widen(call.input(0));
  require_rank(logits, 2, 2, "the input");
  require(hints().decide(logits.shape()[1] > 0), "there are no classes");
  const Value reached = expand_dims(cumulative_sum(exp(logits - max(logits, {1})), 1), {1});
  const Value total = slice(reached, 2, logits.shape()[1] - 1, 1);
  const Value target =
      cast(random_uniform({logits.shape()[0], call.integer("sample_size", 1), 1}, key), total.dtype()) * total;
  // Rounding may take a target up to the total, which must not pick a class of no weight.
  const Value passed = sum(cast((reached <= target) & (reached < total), DType::i32), {2});
  return cast(squeeze(passed, {2}), call.dtype("dtype", DType::i32));
}

Results dropout(Call& call) {
  const Value x = call.input(0);
  if (!call.has(2) || call.fixed_scalar(call.input(2)) == 0)
    return {x, broadcast_to(scalar(call.opset() < 10 ? x.dtype() : DType::boolean, 1), x.shape())};
  const Value ratio = call.has(1) ? as_scalar(call.input(1)) : scalar(DType::f32, 0.5);
  const Value key = call.entropy() ? call.entropy() : random_key(call.integer("seed"));
  const Value is_kept = random_uniform(x.shape(), key) >= cast(ratio, DType::f32);
  const Value wide = widen(x);
  return {cast(where(is_kept, wide / (1 - cast(ratio, wide.dtype())), 0), x.dtype()), is_kept};
}

bool may_train_unseeded(const Node& node) {
  return node.inputs.size() > 2 && !node.inputs[2].empty() && lacks_seed(node);
}

}  // namespace

void add_random(Registry& registry) {
  add_drawing(registry, "Bernoulli", draw_bernoulli);
  add_drawing(registry, "Multinomial", draw_multinomial);
  add_drawing(registry, "RandomNormal", draw_normal);
  add_drawing(registry, "RandomNormalLike", draw_normal);
  add_drawing(registry, "RandomUniform", draw_uniform);
  add_drawing(registry, "RandomUniformLike", draw_uniform);
  registry.add("Dropout", Operator{.trace = dropout, .needs_entropy = may_train_unseeded});
}

}  // namespace treadle::onnx
