#include <cmath>

#include "autograd/rules.h"
#include "base/error.h"
#include "graph/primitives/attention.h"
#include "graph/primitives/procedure.h"
#include "kernels/attention/gradient.h"
#include "ops/matmul.h"
#include "ops/rearrange.h"

namespace treadle::autograd {
namespace {

using namespace ops;

/// With the scores in memory.
Value spelled_out(const Values& inputs, const kernels::AttentionOptions& options) {
  const auto for_each_head = [&](const Value& x) {
    return widen(options.group > 1 ? repeat(x, options.group, -3) : x);
  };
  Value scores = matmul(widen(inputs[0]), swap_axes(for_each_head(inputs[1]), -1, -2)) * options.scale;
  if (inputs.size() > 3) scores = scores + cast(inputs[3], scores.dtype());
  if (options.causal) {
    const Expr& queries = scores.shape().end()[-2];
    const Expr& keys = scores.shape().back();
    scores = where(band(queries, keys, -queries, keys - queries), scores, -HUGE_VAL);
  }

  const Value is_blind = equal(max(scores, {-1}), -HUGE_VAL);
  const Value weights = where(is_blind, 0, softmax(where(is_blind, 0, scores), {-1}));
  return cast(matmul(weights, for_each_head(inputs[2])), inputs[0].dtype());
}

bool has_kernels_for(const Site& site) {
  const auto described = [&](size_t i) { return kernels::Input{site.node().inputs[i].dtype(), site.shape(i)}; };
  const kernels::AttentionProblem problem{described(0), described(1), described(2)};
  const bool wants_bias = site.wanted.size() > 3 && site.wanted[3];
  return Site::is_final() && !wants_bias && fits_fragments(problem, site.capabilities) &&
         (problem.query_count() * problem.key_count() > 0).always();
}

}  // namespace

Values attention_rule(const Site& site) {
  const auto& attention = site.primitive<graph::Attention>();
  const kernels::AttentionOptions options = attention.options;
  internal_check(!attention.has_lengths && options.softcap == 0 && options.window == 0, "no layer has these options");
  if (!has_kernels_for(site))
    return site.through([&](const Values& inputs) { return Values{spelled_out(inputs, options)}; });

  const auto schedule = [options](kernels::Recipe& recipe, std::span<const kernels::Input> in,
                                  std::span<const kernels::Output> out) {
    kernels::AttentionProblem forward{
        .queries = in[2], .keys = in[3], .values = in[4], .result = out[0], .options = options};
    if (in.size() > 5) forward.bias = in[5];
    kernels::attention_gradient(recipe, {forward, in[0], in[1], out[1], out[2]});
  };
  const Value cotangent = apart(site.cotangent());
  Values inputs = site.inputs();
  const std::vector types{inputs[0].type(), inputs[1].type(), inputs[2].type()};
  inputs.insert(inputs.begin(), {cotangent, sum(widen(cotangent) * widen(site.result()), {-1})});
  return graph::make_results(std::make_shared<graph::Procedure>("attention_gradient", schedule), inputs, types);
}

}  // namespace treadle::autograd
