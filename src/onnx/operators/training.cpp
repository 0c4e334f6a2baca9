#include "onnx/operators/common.h"

namespace treadle::onnx {
namespace {

Value negative_log_likelihood(const Call& call, const Value& scores) {
  const Value labels = cast(call.input(1), DType::i64);
  const Value counts = call.has_attribute("ignore_index") ? not_equal(labels, size_value(call.integer("ignore_index")))
                                                          : scalar(DType::boolean, 1);
  const Value classes = where(counts, labels, 0);
  const Value wide = widen(scores);
  const Value weights = where(
      counts,
      call.has(2) ? widen(take(call.input(2), classes, 0)) : broadcast_to(scalar(wide.dtype(), 1), labels.shape()), 0);
  const Value losses = where(counts, -squeeze(take_along_axis(wide, expand_dims(classes, {1}), 1), {1}) * weights, 0);
  enum : uint8_t { averaged, summed, kept };
  const size_t reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction == kept) return cast(losses, scores.dtype());
  const Axes all = axis_range(0, labels.rank());
  return cast(as_scalar(reduction == averaged ? sum(losses, all) / sum(weights, all) : sum(losses, all)),
              scores.dtype());
}

Results cross_entropy(Call& call) {
  const Value scores = log_softmax(call.input(0), {1});
  return {negative_log_likelihood(call, scores), scores};
}

Results dropout(Call& call) {
  const Value x = call.input(0);
  const bool is_training = call.has(2) && call.fixed_scalar(call.input(2)) != 0;
  require<Unsupported>(!is_training || (call.has(1) && call.numbers(call.input(1)) == std::vector{0.0}),
                       "training mode is not supported");
  return {x, broadcast_to(scalar(call.opset() < 10 ? x.dtype() : DType::boolean, 1), x.shape())};
}

}  // namespace

void add_training(Registry& registry) {
  registry.add("Dropout", dropout);
  registry.add("NegativeLogLikelihoodLoss", [](Call& call) { return negative_log_likelihood(call, call.input(0)); });
  registry.add("SoftmaxCrossEntropyLoss", cross_entropy);
}

}  // namespace treadle::onnx
