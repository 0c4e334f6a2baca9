#include "optim/update.h"

#include "base/error.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/reduce.h"
#include "graph/primitives/views.h"
#include "nn/own_kernel.h"
#include "ops/math.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::optim {
namespace {

using namespace ops;
using Kind = Update::Kind;

Update in_common_terms(const Sgd& sgd) { return {Kind::sgd, sgd.momentum, 0, 0, sgd.weight_decay, sgd.nesterov}; }
Update in_common_terms(const AdaGrad& adagrad) { return {Kind::adagrad, 0, 0, adagrad.epsilon, adagrad.weight_decay}; }
Update in_common_terms(const RmsProp& rms) {
  return {Kind::rmsprop, rms.momentum, rms.alpha, rms.epsilon, rms.weight_decay};
}
template <class Like>
Update in_common_terms(const Like& adam) {
  const Kind kind = std::is_same_v<Like, Adam> ? Kind::adam : std::is_same_v<Like, AdamW> ? Kind::adamw : Kind::lamb;
  return {kind, adam.beta1, adam.beta2, adam.epsilon, adam.weight_decay};
}

/// The update has several results, so it must be the epilogue of a kernel: the gradient's last reduction, or its own.
Value ending_a_kernel(const Value& gradient) {
  const graph::Node* node = &gradient.node();
  while (node->as<graph::Reshape>() != nullptr ||
         (node->as<graph::Elementwise>() != nullptr && node->inputs.size() == 1))
    node = &node->input(0);
  return node->as<graph::Reduce>() != nullptr ? gradient : nn::in_own_kernel("update", gradient);
}

Value length_of(const Value& x) { return sqrt(reshape(sum(reshape(x * x, {x.size()}), {0}), {})); }

/// These give the direction of descent, and advance the slots.
Value momentum_direction(const Update& update, const Value& gradient, Value& velocity) {
  velocity = velocity * update.momentum + gradient;
  return update.nesterov ? gradient + velocity * update.momentum : velocity;
}

Value adam_direction(const Update& update, const Value& gradient, std::span<Value> slots,
                     std::span<const Value> corrections) {
  slots[0] = slots[0] * update.momentum + gradient * (1 - update.momentum);
  slots[1] = slots[1] * update.memory + gradient * gradient * (1 - update.memory);
  return slots[0] * cast(corrections[0], gradient.dtype()) /
         (sqrt(slots[1] * cast(corrections[1], gradient.dtype())) + update.epsilon);
}

Value direction_of(const Update& update, const Value& gradient, std::span<Value> slots,
                   std::span<const Value> corrections) {
  if (update.kind == Kind::sgd) return slots.empty() ? gradient : momentum_direction(update, gradient, slots[0]);
  if (update.kind != Kind::adagrad && update.kind != Kind::rmsprop)
    return adam_direction(update, gradient, slots, corrections);
  const Value square = gradient * gradient;
  slots[0] = update.kind == Kind::adagrad ? slots[0] + square : slots[0] * update.memory + square * (1 - update.memory);
  const Value scaled = gradient / (sqrt(slots[0]) + update.epsilon);
  return slots.size() == 1 ? scaled : momentum_direction(update, scaled, slots[1]);
}

}  // namespace

Update Update::of(const Method& method) {
  const Update update = std::visit([](const auto& settings) { return in_common_terms(settings); }, method);
  for (const double share : {update.momentum, update.memory})
    require(share >= 0 && share < 1, "a momentum, beta or alpha must be at least 0 and below 1, got {}", share);
  require(update.epsilon >= 0 && update.weight_decay >= 0,
          "epsilon and the weight decay must be at least 0, got {} and {}", update.epsilon, update.weight_decay);
  require(!update.nesterov || update.momentum > 0, "Nesterov's method needs a momentum");
  return update;
}

std::vector<std::string> Update::slots() const {
  if (kind == Kind::adam || kind == Kind::adamw || kind == Kind::lamb) return {"mean", "mean_square"};
  std::vector<std::string> names;
  if (kind != Kind::sgd) names.emplace_back(kind == Kind::adagrad ? "sum_of_squares" : "mean_square");
  if (momentum > 0) names.emplace_back("velocity");
  return names;
}

std::vector<Value> updated(const Update& update, const std::vector<Value>& tensors, const Value& gradient,
                           const std::vector<Value>& factors, const Value& proceeds) {
  const Value& parameter = tensors[0];
  const DType dtype = parameter.dtype();
  const auto with_decay = [&](const Value& x) {
    return update.weight_decay == 0 ? x : x + parameter * update.weight_decay;
  };
  const bool decays_last = update.kind == Kind::adamw || update.kind == Kind::lamb;
  const Value given = ending_a_kernel(cast(gradient, dtype));

  std::vector<Value> results = tensors;
  Value direction = direction_of(update, decays_last ? given : with_decay(given), std::span(results).subspan(1),
                                 std::span(factors).subspan(1));
  if (decays_last) direction = with_decay(direction);
  Value distance = cast(factors[0], dtype);
  if (update.kind == Kind::lamb) {
    const Value own = length_of(parameter);
    const Value proposed = length_of(direction);
    distance = distance * where((own > 0) & (proposed > 0), own / proposed, 1);
  }
  results[0] = parameter - direction * distance;
  for (size_t i = 0; proceeds && i < results.size(); ++i) results[i] = where(proceeds, results[i], tensors[i]);
  return results;
}

}  // namespace treadle::optim
