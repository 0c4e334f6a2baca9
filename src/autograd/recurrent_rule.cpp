// Given the hidden states that the forward pass stored, all steps can be computed again side by side. Only a linear
// recurrence is left to go backwards step by step. Tensors here are [direction, step, batch, unit], with each
// direction's steps in its own order.
#include "autograd/rules.h"
#include "base/error.h"
#include "graph/primitives/procedure.h"
#include "graph/primitives/recurrent.h"
#include "kernels/recurrent/gradient.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/nn.h"

namespace treadle::autograd {
namespace {

using namespace ops;
using Inputs = std::span<const kernels::Input>;
using Outputs = std::span<const kernels::Output>;
using Kind = kernels::Cell::Kind;

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Value stacked(Values parts, int axis) {
  for (Value& part : parts) part = expand_dims(part, {axis});
  return concat(parts, axis);
}

Values at_step(Values tensors, const Expr& step) {
  for (Value& tensor : tensors) tensor = slice(tensor, 1, step, 1);
  return tensors;
}

/// A layer as a composition. Its operands are the projected input, the weights, the GRU's bias, and the first states.
class Layer {
 public:
  Layer(const graph::Recurrent& primitive, const Values& operands)
      : cell_(primitive.cell),
        operands_(operands),
        directions_(operands[1].shape()[0]),
        steps_(operands[0].shape()[0]) {}

  int64_t gates() const { return cell_.gates(); }
  int64_t states() const { return cell_.kind == Kind::lstm ? 2 : 1; }
  const Expr& steps() const { return steps_; }

  /// Reverses the second direction, which undoes itself.
  Value in_own_order(const Value& x) const {
    if (directions_ == 1) return x;
    return reindex(x, x.shape(), [&](Coordinates at) {
      at[1] = select(equal(at[0], 0), at[1], steps_ - 1 - at[1]);
      return at;
    });
  }
  Value from_sequence(const Value& sequence) const { return in_own_order(swap_axes(sequence, 0, 1)); }

  Values by_gate(const Value& x) const { return split(widen(x), std::vector(gates(), x.shape()[3] / gates()), 3); }

  Value projected() const {
    return in_own_order(move_axis(
        reshape(operands_[0], {steps_, operands_[0].shape()[1], directions_, operands_[1].shape()[1]}), 2, 0));
  }
  /// The inverse.
  Value as_operand(const Value& x) const { return reshape(move_axis(in_own_order(x), 0, 2), operands_[0].shape()); }

  Values first_states() const {
    Values first(operands_.end() - states(), operands_.end());
    for (Value& state : first) state = expand_dims(widen(state), {1});
    return first;
  }

  Values products(const Value& hidden) const {
    const Value& weights = operands_[1];
    const Shape& shape = hidden.shape();
    const Value rows = reshape(cast(hidden, weights.dtype()), {directions_, shape[1] * shape[2], shape[3]});
    Values each =
        by_gate(reshape(matmul(rows, swap_axes(weights, 1, 2)), {directions_, shape[1], shape[2], weights.shape()[1]}));
    if (cell_.kind == Kind::gru) each[2] = each[2] + expand_dims(widen(operands_[2]), {1, 2});
    return each;
  }

  /// The new states, from the gates' projected inputs, then their products, then the old states.
  Values advance(const Values& causes) const {
    const auto sum = [&](int gate) { return causes[gate] + causes[gates() + gate]; };
    if (cell_.kind == Kind::rnn)
      return {cell_.activations[0].kind == kernels::Activation::Kind::relu ? relu(sum(0)) : tanh(sum(0))};
    if (cell_.kind == Kind::gru) {
      const Value candidate = tanh(causes[2] + sigmoid(sum(1)) * causes[5]);
      return {candidate + sigmoid(sum(0)) * (causes.back() - candidate)};
    }
    const Value memory = sigmoid(sum(2)) * causes.back() + sigmoid(sum(0)) * tanh(sum(3));
    return {sigmoid(sum(1)) * tanh(memory), memory};
  }

  Values step(const Expr& number, const Values& old) const {
    return advance(joined(joined(by_gate(slice(projected(), 1, number, 1)), products(old[0])), old));
  }

  /// The results of the primitive.
  Values unrolled() const {
    Values states = first_states();
    Values sequence;
    for (int64_t number = 0; number < sym::constant_of(steps_); ++number)
      sequence.push_back((states = step(number, states))[0]);
    Values results{swap_axes(in_own_order(concat(sequence, 1)), 0, 1)};
    for (const Value& state : states) results.push_back(squeeze(state, {1}));
    return results;
  }

 private:
  const kernels::Cell& cell_;
  Values operands_;
  Expr directions_;
  Expr steps_;
};

class RecurrentGradient {
 public:
  explicit RecurrentGradient(const Site& site)
      : site_(site), primitive_(site.details<graph::Recurrent>()), layer_(primitive_, site.inputs()) {
    const Values first = layer_.first_states();
    const Value hidden = widen(layer_.from_sequence(site.result(0)));
    old_hidden_ = concat({first[0], slice(hidden, 1, 0, layer_.steps() - 1)}, 1);
    causes_ = joined(layer_.by_gate(layer_.projected()), layer_.products(old_hidden_));
    for (Value& cause : causes_) cause = apart(cause);
    causes_.push_back(old_hidden_);
    if (layer_.states() == 2) add_old_memory(squeeze(first[1], {1}));
  }

  Values gradients() const {
    const Values totals = total_cotangents();
    const Values of_causes = of_cell(totals);
    const auto products = of_causes.begin() + layer_.gates();
    const Values operands = site_.inputs();
    // The weights take part in every step, and the first states in the first alone.
    std::vector<bool> is_weight(operands.size(), true);
    std::fill_n(is_weight.rbegin(), layer_.states(), false);
    Values all = pull_back([&](const Values& given) { return Layer(primitive_, given).products(old_hidden_); },
                           operands, is_weight, {products, products + layer_.gates()}, site_.capabilities);
    is_weight.flip();
    const auto first_step = [&](const Values& given) {
      const Layer layer(primitive_, given);
      return layer.step(0, layer.first_states());
    };
    const Values of_first = pull_back(first_step, operands, is_weight, at_step(totals, 0), site_.capabilities);
    std::copy_n(of_first.rbegin(), layer_.states(), all.rbegin());
    all[0] = layer_.as_operand(concat({of_causes.begin(), products}, 3));
    return all;
  }

 private:
  Values of_cell(const Values& cotangents) const {
    Values found = pull_back([&](const Values& causes) { return layer_.advance(causes); }, causes_,
                             std::vector(causes_.size(), true), cotangents, site_.capabilities);
    for (Value& gradient : found) gradient = or_zeros(gradient, old_hidden_);
    return found;
  }

  /// The derivatives of one new state by each cause.
  Values slopes_of(int64_t state) const {
    Values cotangents(layer_.states());
    cotangents[state] = full(old_hidden_.shape(), Scalar::from_double(old_hidden_.dtype(), 1));
    return of_cell(cotangents);
  }

  /// The LSTM's cell states were not stored, but each is linear in the one before.
  void add_old_memory(const Value& first) {
    causes_.push_back(or_zeros({}, old_hidden_));
    const auto schedule = [](kernels::Recipe& recipe, Inputs in, Outputs out) {
      kernels::linear_recurrence(recipe, in[0], in[1], in[2], out[0]);
    };
    const Values inputs{slopes_of(1).back(), layer_.advance(causes_)[1], first};
    causes_.back() = apart(apply_primitive(graph::Procedure("cell_states", schedule), inputs, old_hidden_.type()));
  }

  /// Of each step's new states.
  Values total_cotangents() const {
    Values arriving;
    Values slopes;
    for (int64_t state = 0; state < layer_.states(); ++state) {
      const Value last = expand_dims(widen(site_.cotangent(1 + state)), {1});
      arriving.push_back(pad(last, {0, layer_.steps() - 1, 0, 0}, {0, 0, 0, 0}));
      const Values all = slopes_of(state);
      slopes.push_back(stacked({all.begin() + layer_.gates(), all.end()}, 3));
    }
    arriving[0] = arriving[0] + widen(layer_.from_sequence(site_.cotangent(0)));
    const auto schedule = [](kernels::Recipe& recipe, Inputs in, Outputs out) {
      kernels::backward_recurrence(recipe, {in[0], in[1], in[2], out[0]});
    };
    const Values inputs{stacked(arriving, 3), stacked(slopes, 3), site_.input(1)};
    const Value totals = apply_primitive(graph::Procedure("recurrent_gradient", schedule), inputs, inputs[0].type());
    Values each = split(totals, std::vector<Expr>(layer_.states(), 1), 3);
    for (Value& total : each) total = apart(squeeze(total, {3}));
    return each;
  }

  const Site& site_;
  const graph::Recurrent& primitive_;
  Layer layer_;
  Value old_hidden_;
  Values causes_;
};

}  // namespace

Values recurrent_rule(const Site& site) {
  const auto& layer = site.details<graph::Recurrent>();
  const bool is_gru = layer.cell.kind == Kind::gru;
  internal_check(layer.has_initial_hidden && layer.has_initial_memory == (layer.cell.kind == Kind::lstm) &&
                     layer.has_parameters == is_gru && !layer.has_lengths && !layer.batch_first && !layer.cell.clip &&
                     layer.direction != kernels::Direction::reverse,
                 "no layer has these options");
  if (Site::is_final()) return RecurrentGradient(site).gradients();
  return site.through([&](const Values& operands) { return Layer(layer, operands).unrolled(); });
}

}  // namespace treadle::autograd
