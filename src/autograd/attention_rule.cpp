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

/// A tensor as a view of `base`, whose elements `strided` counts in row-major order.
struct Window {
  Value base;
  kernels::Strided strided;
};

std::optional<Window> window_of(Value x) {
  const Coordinates symbols = graph::position_symbols(x.shape());
  Coordinates at = symbols;
  for (; x.node().as<graph::View>() != nullptr && x.node().as<graph::Alias>() == nullptr; x = x.node().inputs[0]) {
    if (!x.node().as<graph::View>()->has_source(at).always()) return std::nullopt;
    at = x.node().as<graph::View>()->source(x.node(), at);
  }
  const auto strided = kernels::Strided::from_index({}, sym::flatten(at, x.shape()), symbols);
  return strided ? std::optional(Window{x, *strided}) : std::nullopt;
}

/// The windows of the queries, keys and values, if they are one after another the heads of one projection, and all of
/// it. Otherwise none.
std::vector<Window> packed_windows(const Site& site) {
  Shape whole = site.shape(0);
  if (whole.size() < 3) return {};
  const size_t head_axis = whole.size() - 3;
  whole[head_axis] = 0;
  std::vector<Window> windows;
  Expr head_stride = 0;
  for (size_t i = 0; i < 3; ++i) {
    const std::optional<Window> window = window_of(site.node().inputs[i]);
    if (!window) return {};
    windows.push_back(*window);
    if (i == 0) head_stride = window->strided.strides[head_axis];
    if (&window->base.node() != &windows[0].base.node() || window->strided.offset != whole[head_axis] * head_stride)
      return {};
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      const Expr& size = site.shape(i)[axis];
      if (axis != head_axis && size != whole[axis]) return {};
      if (size != 1 && window->strided.strides[axis] != windows[0].strided.strides[axis]) return {};
    }
    whole[head_axis] += site.shape(i)[head_axis];
  }
  // Each element is met once if the axes nest.
  Expr covered = 1;
  for (size_t round = 0; round < whole.size(); ++round) {
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      if (windows[0].strided.strides[axis] == covered) covered *= whole[axis];
    }
  }
  return covered == windows[0].base.size() && covered == sym::product(whole) ? windows : std::vector<Window>();
}

kernels::Output through_window(const kernels::Output& base, const kernels::Strided& window, const Shape& shape) {
  const auto store = [&base, window](const kernel::Builder& k, const Coordinates& at, const kernel::Value& value,
                                     const Condition& guard) {
    base.store(k, sym::unflatten(window.index(at), base.shape), value, guard);
  };
  return {.dtype = base.dtype, .shape = shape, .order = sym::row_major_order(shape.size()), .store = store};
}

}  // namespace

Values attention_rule(const Site& site) {
  const auto& attention = site.primitive<graph::Attention>();
  const kernels::AttentionOptions options = attention.options;
  internal_check(!attention.has_lengths && options.softcap == 0 && options.window == 0, "no layer has these options");
  if (!has_kernels_for(site))
    return site.through([&](const Values& inputs) { return Values{spelled_out(inputs, options)}; });

  const std::vector<Window> windows = packed_windows(site);
  std::vector<kernels::Strided> places;
  for (const Window& window : windows) places.push_back(window.strided);
  const auto schedule = [options, places](kernels::Recipe& recipe, std::span<const kernels::Input> in,
                                          std::span<const kernels::Output> out) {
    const auto output = [&](size_t i) {
      return places.empty() ? out[i] : through_window(out[0], places[i], in[i + 2].shape);
    };
    kernels::AttentionProblem forward{
        .queries = in[2], .keys = in[3], .values = in[4], .result = output(0), .options = options};
    if (in.size() > 5) forward.bias = in[5];
    kernels::attention_gradient(recipe, {forward, in[0], in[1], output(1), output(2)});
  };
  const auto procedure = std::make_shared<graph::Procedure>("attention_gradient", schedule);
  Values inputs = site.inputs();
  const std::vector types{inputs[0].type(), inputs[1].type(), inputs[2].type()};
  inputs.insert(inputs.begin(), {apart(site.cotangent()), site.result()});
  if (windows.empty()) return graph::make_results(procedure, inputs, types);
  // Written straight into the projection's gradient, the three need no kernel to join them.
  site.add_to_ancestor(windows[0].base, graph::make_node(procedure, inputs, windows[0].base.type()));
  return {};
}

}  // namespace treadle::autograd
