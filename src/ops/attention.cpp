#include "ops/attention.h"

#include "base/error.h"
#include "graph/primitives/attention.h"
#include "graph/primitives/procedure.h"
#include "kernels/attention/cached.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

Shape leading_axes(const Value& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Shape stack_of(Shape leading, const Expr& rows, const Expr& columns) {
  leading.insert(leading.end(), {rows, columns});
  return leading;
}

/// `x` as a stack of such matrices, which it must be but for broadcasting its leading axes.
Value as_stack(const Value& x, const Shape& leading, const Expr& rows, const Expr& columns, std::string_view what) {
  return broadcast_to(conform(x, stack_of(leading_axes(x), rows, columns), what), stack_of(leading, rows, columns));
}

/// How many heads of queries share one of the keys.
int group_of(const Shape& query_batch, const Shape& key_batch) {
  if (query_batch.empty() || key_batch.empty() ||
      hints().decide(equal(query_batch.back(), key_batch.back()) || query_batch.back() <= 1)) {
    return 1;
  }
  const int64_t heads = hints().fix(query_batch.back());
  const int64_t key_heads = hints().fix(key_batch.back());
  require(key_heads > 0 && heads % key_heads == 0, "the {} query heads must be a multiple of the {} key heads", heads,
          key_heads);
  return static_cast<int>(heads / key_heads);
}

}  // namespace

Value attention(const Value& queries, const Value& keys, const Value& values, const AttentionOptions& options) {
  const DType dtype = queries.dtype();
  require(is_float(dtype) && dtype <= DType::f64 && keys.dtype() == dtype && values.dtype() == dtype,
          "attention needs operands of one float type, got {}, {} and {}", dtype, keys.dtype(), values.dtype());
  require(queries.rank() >= 2 && keys.rank() >= 2 && values.rank() >= 2,
          "attention needs an axis of tokens and one of features");
  require(options.window == 0 || (options.window > 0 && options.causal),
          "a sliding window must be positive, and the attention causal");

  Shape batch = leading_axes(queries);
  Shape key_batch = broadcast_shapes(leading_axes(keys), leading_axes(values));
  const int group = group_of(batch, key_batch);
  if (group > 1) batch.back() = key_batch.back();
  batch = key_batch = broadcast_shapes(batch, key_batch);
  if (group > 1) batch.back() *= group;

  // Kernels are built for one number of features.
  const Expr features = hints().fix(queries.shape().back());
  const Expr value_features = hints().fix(values.shape().back());
  const Expr& query_count = queries.shape().end()[-2];
  const Expr& key_count = keys.shape().end()[-2];
  std::vector<Value> inputs{as_stack(queries, batch, query_count, features, "the queries"),
                            as_stack(keys, key_batch, key_count, features, "the keys"),
                            as_stack(values, key_batch, key_count, value_features, "the values")};
  if (options.bias) {
    const Value bias = is_float(options.bias.dtype()) ? options.bias : cast(options.bias, compute_type(dtype));
    inputs.push_back(broadcast_to(bias, stack_of(batch, query_count, key_count)));
  }
  if (options.lengths) {
    require(is_integer(options.lengths.dtype()), "the lengths must be integers, got {}", options.lengths.dtype());
    inputs.push_back(broadcast_to(options.lengths, key_batch));
  }
  const graph::Attention primitive({.scale = options.scale,
                                    .softcap = options.softcap,
                                    .causal = options.causal,
                                    .window = std::min<int64_t>(options.window, 1 << 30),
                                    .group = group,
                                    .zero_when_masked = options.zero_when_masked},
                                   static_cast<bool>(options.lengths));
  return apply_primitive(primitive, std::move(inputs), {dtype, stack_of(batch, query_count, value_features)});
}

Value cached_attention(const Value& heads, const CachePlaces& places, double scale, int64_t window) {
  const Shape& shape = heads.shape();
  const Expr& key_heads = places.cache.shape()[2];
  const Expr query_heads = shape[2] - 2 * key_heads;
  const kernels::AttentionOptions options{.scale = scale,
                                          .causal = true,
                                          .window = std::min<int64_t>(window, 1 << 30),
                                          .group = group_of({query_heads}, {key_heads}),
                                          .zero_when_masked = true};
  const auto schedule = [options](kernels::Recipe& recipe, std::span<const kernels::Input> in,
                                  std::span<const kernels::Output> out) {
    kernels::cached_attention(recipe, {in[0], in[1], in[2], in[3], in[4], out[0], options});
  };
  return apply_primitive(graph::Procedure("cached_attention", schedule),
                         {heads, places.cache, places.pages,
                          broadcast_to(expand_dims(places.lengths, {1}), {shape[0], key_heads}), places.slots},
                         {heads.dtype(), {shape[0], query_heads, shape[1], shape[3]}});
}

}  // namespace treadle::ops
