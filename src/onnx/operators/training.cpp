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

/// What an optimiser gets for one tensor, and changes.
struct OptimizerStep {
  Value rate;
  Value count;  ///< Of the steps so far, in the rate's type.
  Value gradient;
  std::vector<Value> tensors;  ///< The one that is trained, and then its state.
};

/// The inputs are the rate and the count, then all tensors, all gradients, and all of each kind of state.
void add_optimizer(Registry& registry, std::string_view type, size_t states,
                   void (*update)(const Call&, OptimizerStep&)) {
  const auto trace = [=](Call& call) {
    const size_t tensors = call.output_count() / (1 + states);
    require(call.input_count() == 2 + tensors * (2 + states), "its {} inputs do not suit its {} outputs",
            call.input_count(), call.output_count());
    Results results(tensors * (1 + states));
    for (size_t i = 0; i < tensors; ++i) {
      const Value x = call.input(2 + i);
      OptimizerStep step{cast(call.input(0), x.dtype()),
                         cast(call.input(1), x.dtype()),
                         x * call.real("norm_coefficient", 0) + call.input(2 + tensors + i),
                         {x}};
      for (size_t kind = 0; kind < states; ++kind) step.tensors.push_back(call.input(2 + (2 + kind) * tensors + i));
      update(call, step);
      for (size_t kind = 0; kind <= states; ++kind) results[kind * tensors + i] = step.tensors[kind];
    }
    return results;
  };
  registry.add(qualified_name("ai.onnx.preview.training", type), Operator{trace});
}

void adagrad(const Call& call, OptimizerStep& step) {
  const Value squares = step.tensors[1] + step.gradient * step.gradient;
  const Value rate = step.rate / (1 + step.count * call.real("decay_factor", 0));
  step.tensors = {step.tensors[0] - rate * step.gradient / (sqrt(squares) + call.real("epsilon", 1e-6)), squares};
}

void adam(const Call& call, OptimizerStep& step) {
  const double alpha = call.real("alpha", 0.9);
  const double beta = call.real("beta", 0.999);
  const Value mean = alpha * step.tensors[1] + (1 - alpha) * step.gradient;
  const Value squares = beta * step.tensors[2] + (1 - beta) * step.gradient * step.gradient;
  const Value correction = where(step.count > 0, sqrt(1 - pow(beta, step.count)) / (1 - pow(alpha, step.count)), 1);
  const Value moved = step.tensors[0] - step.rate * correction * mean / (sqrt(squares) + call.real("epsilon", 1e-6));
  step.tensors = {moved * (1 - call.real("norm_coefficient_post", 0)), mean, squares};
}

void momentum(const Call& call, OptimizerStep& step) {
  const double alpha = call.real("alpha");
  const Value velocity =
      alpha * step.tensors[1] + where(step.count > 0, call.real("beta") * step.gradient, step.gradient);
  const bool looks_ahead = call.choice("mode", {"standard", "nesterov"}) == 1;
  step.tensors = {step.tensors[0] - step.rate * (looks_ahead ? step.gradient + alpha * velocity : velocity), velocity};
}

}  // namespace

void add_training(Registry& registry) {
  add_optimizer(registry, "Adagrad", 1, adagrad);
  add_optimizer(registry, "Adam", 2, adam);
  add_optimizer(registry, "Momentum", 1, momentum);
  registry.add("NegativeLogLikelihoodLoss", [](Call& call) { return negative_log_likelihood(call, call.input(0)); });
  registry.add("SoftmaxCrossEntropyLoss", cross_entropy);
}

}  // namespace treadle::onnx
