#include <algorithm>

#include "graph/primitives/fft.h"
#include "graph/primitives/parts.h"
#include "graph/primitives/views.h"
#include "graph/rewrites/match.h"
#include "graph/rewrites/rewrites.h"
#include "graph/tracing.h"

namespace treadle::graph {
namespace {

using kernels::FftKind;

/// `value` without the views that only give its sizes other names.
Value without_relabeling(Value value) {
  for (const Reindex* view = nullptr; (view = value.node().as<Reindex>()) != nullptr;
       value = Value(operand(value, 0))) {
    const Coordinates at = position_symbols(value.shape());
    const auto are_equal = [](const Expr& a, const Expr& b) { return hints().decide(equal(a, b)); };
    if (view->map != at || !view->inside.always() ||
        !std::ranges::equal(value.shape(), operand(value, 0).shape(), are_equal))
      break;
  }
  return value;
}

/// A part of a spectrum, times something else.
struct Term {
  Value spectrum;
  int part;
  Value factor;
};

/// `side` is the operand that is the spectrum's.
std::optional<Term> as_term(const Value& product, size_t side) {
  if (!is_op(product, ir::Op::multiply)) return std::nullopt;
  const Value own = without_relabeling(operand(product, side));
  const auto* part = own.node().as<Part>();
  if (part == nullptr || operand(own, 0).node().as<Fft>() == nullptr) return std::nullopt;
  return Term{operand(own, 0), part->which, operand(product, 1 - side)};
}

/// Each product broadcasts its factor anew.
bool is_same_factor(const Value& a, const Value& b) {
  if (is_same(a, b)) return true;
  const auto* first = a.node().as<View>();
  const auto* second = b.node().as<View>();
  if (first == nullptr || second == nullptr || a.shape() != b.shape()) return false;
  const Coordinates at = position_symbols(a.shape());
  return first->source(a.node(), at) == second->source(b.node(), at) &&
         first->has_source(at) == second->has_source(at) && is_same_factor(operand(a, 0), operand(b, 0));
}

/// The spectrum and the one or two parts of its gain, if `real` and `imaginary` are their product; else nothing.
std::vector<Value> as_filtered(const Value& real, const Value& imaginary, size_t side) {
  const auto pair_up = [](const std::optional<Term>& of_real, const std::optional<Term>& of_imaginary) {
    return of_real && of_imaginary && of_real->part == 0 && of_imaginary->part == 1 &&
           is_same(of_real->spectrum, of_imaginary->spectrum) && is_same_factor(of_real->factor, of_imaginary->factor);
  };
  if (const auto scaled = as_term(real, side); pair_up(scaled, as_term(imaginary, side)))
    return {scaled->spectrum, scaled->factor};
  if (!is_op(real, ir::Op::subtract) || !is_op(imaginary, ir::Op::add)) return {};
  // (a + bi)(c + di) is traced as ac - bd and ad + bc, with the spectrum on either side.
  const auto by_real = as_term(operand(real, 0), side);
  const auto by_imaginary = as_term(operand(imaginary, side), side);
  if (!pair_up(by_real, as_term(operand(imaginary, 1 - side), side)) ||
      !pair_up(by_imaginary, as_term(operand(real, 1), side)) || !is_same(by_real->spectrum, by_imaginary->spectrum))
    return {};
  return {by_real->spectrum, by_real->factor, by_imaginary->factor};
}

}  // namespace

std::vector<Value> fuse_filters(const std::vector<Value>& outputs, const ir::Capabilities& capabilities) {
  return transform(outputs, [&](const Value& value, const Node&) {
    const auto* back = value.node().as<Fft>();
    if (back == nullptr || value.node().inputs.size() != 1) return value;
    const int rank = value.rank() - (yields_pairs(value.node()) ? 1 : 0);
    if (back->axis != rank - 1 || !kernels::can_filter(back->kind, value.dtype(), back->length, capabilities))
      return value;
    const Value product = without_relabeling(operand(value, 0));
    if (product.node().as<Interleave>() == nullptr) return value;

    const FftKind there = back->kind == FftKind::inverse ? FftKind::forward : FftKind::real_to_half;
    for (const size_t side : {0, 1}) {
      std::vector<Value> inputs =
          as_filtered(without_relabeling(operand(product, 0)), without_relabeling(operand(product, 1)), side);
      if (inputs.empty()) continue;
      const Fft& first = *inputs[0].node().as<Fft>();
      if (first.kind != there || first.axis != back->axis || first.length != back->length) continue;
      inputs[0] = Value(operand(inputs[0], 0));
      return make_node(value.node().primitive, std::move(inputs), value.type());
    }
    return value;
  });
}

}  // namespace treadle::graph
