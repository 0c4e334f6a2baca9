#include "treadle/nn/losses.h"

#include "autograd/rules.h"
#include "base/error.h"
#include "nn/operands.h"
#include "ops/create.h"
#include "ops/indexing.h"
#include "ops/marks.h"
#include "ops/nn.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "treadle/array.h"

namespace treadle::nn {
namespace {

using ops::Value;

/// Each has a last axis of size 1.
struct RowLosses {
  Value losses;
  Value shares;  ///< What a row counts for in a mean.
};

Value is_at_label(const Value& rows, const Value& labels) {
  return ops::equal(ops::iota(DType::i32, {rows.shape().back()}, 0), labels);
}

/// Each row's element at its label. The gradient compares the labels, which is quicker than to scatter.
Value at_labels(const Value& rows, const Value& labels) {
  const autograd::CustomRule rule = [](const autograd::Site& site) {
    return autograd::Values{ops::where(is_at_label(site.input(0), site.input(1)), site.cotangent(), 0)};
  };
  return ops::known_as("custom", {rows, labels}, ops::take_along_axis(ops::apart(rows), labels, -1), rule);
}

Value exp_for(DType scores, const Value& x) { return scores != x.dtype() ? ops::quick_exp(x) : ops::exp(x); }

/// Each row's greatest score, and the logarithm of its sum of exponentials once that is subtracted. A long row goes in
/// pieces that fit in registers, so that it is read once.
std::pair<Value, Value> softmax_statistics(const Value& scores) {
  using namespace ops;
  constexpr int64_t piece = 1024;
  const Expr& classes = scores.shape().back();
  Value x = widen(apart(scores));
  Value shares;
  if (hints().decide(classes > 16 * piece)) {
    std::vector<Expr> after(x.rank());
    after.back() = round_up(classes, piece) - classes;
    ops::Shape in_pieces = x.shape();
    in_pieces.back() = ceil_div(classes, piece);
    const ops::Shape joined = in_pieces;
    in_pieces.emplace_back(piece);
    const Value pieces = reshape(pad(x, std::vector<Expr>(x.rank()), after, scalar(x.dtype(), -HUGE_VAL)), in_pieces);
    const Value greatest = ops::stop_gradient(max(pieces, {-1}));
    const Value sums = sum(exp_for(scores.dtype(), pieces - where(equal(greatest, -HUGE_VAL), 0, greatest)), {-1});
    x = reshape(apart(greatest), joined);
    shares = reshape(apart(sums), joined);
  }
  const Value greatest = ops::stop_gradient(max(x, {-1}));
  const Value weights = exp_for(scores.dtype(), x - greatest);
  return {greatest, log(sum(shares ? weights * shares : weights, {-1}))};
}

/// `log_softmax` at the labels alone. Its gradient needs no reduction.
Value log_likelihoods(const Value& scores, const Value& labels) {
  using namespace ops;
  const auto [greatest, log_total] = softmax_statistics(scores);
  const autograd::CustomRule rule = [greatest, log_total](const autograd::Site& site) {
    const Value x = site.input(0);
    const Value probabilities = exp_for(x.dtype(), widen(x) - apart(greatest) - apart(log_total));
    return autograd::Values{where(is_at_label(x, site.input(1)), 1 - probabilities, -probabilities) * site.cotangent()};
  };
  return known_as("custom", {scores, labels}, widen(at_labels(scores, labels)) - greatest - log_total, rule);
}

/// `logits` is empty if the logarithms were given.
RowLosses losses_of_labels(const Value& logits, const Value& logs, const Value& labels, const Value& weight,
                           int64_t ignored, double smoothing) {
  using namespace ops;
  const Expr& classes = weight.shape()[0];
  const Value wide = cast(expand_dims(labels, {-1}), DType::i64);
  const Value counts = not_equal(wide, size_value(ignored));
  // Taking would count a negative label from the end, and not report it.
  const Value checked =
      take(iota(DType::i32, {classes}, 0), where(counts, where(wide < 0, size_value(classes), wide), 0), 0);
  const Value own_weight = take(weight, checked, 0);
  Value likelihood = (logits ? log_likelihoods(logits, checked) : at_labels(logs, checked)) * own_weight;
  if (smoothing > 0) likelihood = likelihood * (1 - smoothing) + mean(logs * weight, {-1}) * smoothing;
  return {where(counts, -likelihood, 0), where(counts, own_weight, 0)};
}

RowLosses losses_of_probabilities(const Value& logs, const Value& probabilities, const Value& weight,
                                  double smoothing) {
  using namespace ops;
  const Value shares =
      (probabilities * (1 - smoothing) + smoothing / size_value(weight.shape()[0], logs.dtype())) * weight;
  // A class that is ruled out, and has no share, must not make a NaN.
  const Value losses = -sum(shares * where(equal(shares, 0) & equal(logs, -HUGE_VAL), 0, logs), {-1});
  return {losses, broadcast_to(scalar(logs.dtype(), 1), losses.shape())};
}

Value class_loss(const Value& scores, bool are_logits, const Value& target, const Value& given_weight,
                 Reduction reduction, int64_t ignored, double smoothing) {
  using namespace ops;
  require(is_float(scores.dtype()) && scores.rank() > 0, "expected floats with an axis of classes");
  require(smoothing >= 0 && smoothing <= 1, "the label smoothing must be from 0 to 1, got {}", smoothing);
  const Value x = widen(apart(scores));
  const Expr& classes = x.shape().back();
  const ops::Shape rows(x.shape().begin(), x.shape().end() - 1);
  const Value weight = given_weight ? cast(conform(given_weight, {classes}, "the weight"), x.dtype())
                                    : broadcast_to(scalar(x.dtype(), 1), {classes});
  const Value logs = are_logits ? ops::log_softmax(x, {-1}) : x;
  const auto [losses, shares] =
      is_float(target.dtype())
          ? losses_of_probabilities(logs, cast(conform(target, x.shape(), "the probabilities"), x.dtype()), weight,
                                    smoothing)
          : losses_of_labels(are_logits ? scores : Value(), logs, conform(target, rows, "the labels"), weight, ignored,
                             smoothing);
  if (reduction == Reduction::none) return reshape(losses, rows);
  const auto total = [](const Value& all) { return reshape(sum(reshape(all, {all.size()}), {0}), {}); };
  return reduction == Reduction::sum ? total(losses) : total(losses) / total(shares);
}

/// `loss(x, target)` for each element, in the compute type.
Tensor elementwise_loss(std::string_view name, const Tensor& x, const Tensor& target, Reduction reduction,
                        FunctionRef<Tensor(const Tensor&, const Tensor&)> loss) {
  require(is_float(x.dtype()) && x.shape() == target.shape(),
          "{}: expected floats in the target's shape, {}, got {} of shape {}", name, target.shape(), x.dtype(),
          x.shape());
  return lazy::in_routine([&] {
    const DType wide = compute_type(x.dtype());
    const std::vector<Tensor> pair = array::together({x, target});
    const Tensor each = loss(array::converted(pair[0], wide), array::converted(pair[1], wide));
    return reduction == Reduction::none ? each : reduction == Reduction::sum ? sum(each) : mean(each);
  });
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& target, const ClassOptions& options) {
  return lazy::defer("cross_entropy", class_loss, logits, true, target, options.weight, options.reduction,
                     options.ignored_label, options.label_smoothing);
}

Tensor nll_loss(const Tensor& log_probabilities, const Tensor& target, const ClassOptions& options) {
  return lazy::defer("nll_loss", class_loss, log_probabilities, false, target, options.weight, options.reduction,
                     options.ignored_label, options.label_smoothing);
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target, Reduction reduction) {
  return elementwise_loss("binary_cross_entropy_with_logits", logits, target, reduction,
                          [](const Tensor& x, const Tensor& y) { return y * softplus(-x) + (1 - y) * softplus(x); });
}

Tensor kl_div(const Tensor& log_probabilities, const Tensor& target, Reduction reduction) {
  return elementwise_loss("kl_div", log_probabilities, target, reduction, [&](const Tensor& x, const Tensor& y) {
    const Tensor is_possible = not_equal(y, 0);
    const Tensor terms = y * (log(where(is_possible, y, 1)) - where(is_possible, x, 0));
    return reduction == Reduction::mean ? sum(terms, -1) : terms;
  });
}

Tensor mse_loss(const Tensor& x, const Tensor& target, Reduction reduction) {
  return elementwise_loss("mse_loss", x, target, reduction,
                          [](const Tensor& a, const Tensor& b) { return square(a - b); });
}

Tensor l1_loss(const Tensor& x, const Tensor& target, Reduction reduction) {
  return elementwise_loss("l1_loss", x, target, reduction, [](const Tensor& a, const Tensor& b) { return abs(a - b); });
}

Tensor huber_loss(const Tensor& x, const Tensor& target, Reduction reduction, double delta) {
  require(delta > 0, "huber_loss: delta must be positive, got {}", delta);
  return elementwise_loss("huber_loss", x, target, reduction, [&](const Tensor& a, const Tensor& b) {
    const Tensor gap = a - b;
    return where(abs(gap) <= delta, 0.5 * gap * gap, delta * (abs(gap) - 0.5 * delta));
  });
}

}  // namespace treadle::nn
