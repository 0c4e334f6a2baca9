#include "kernels/recurrent/cell.h"

#include <numbers>

#include "base/error.h"

namespace treadle::kernels {
namespace {

/// A true division would take longer than the rest of a short step, to gain the last bit.
Value sigmoid(const Value& x) {
  if (x.dtype() == DType::f64) return 1.0 / (1.0 + exp(-x));
  return fast_reciprocal(1.0 + fast_exp2(x * -std::numbers::log2e));
}

class Gates {
 public:
  Gates(const Cell& cell, const CellInputs& inputs) : cell_(cell), inputs_(inputs) {}

  Value rnn(CellState& state) const { return state.hidden = gate(0, sum(0)); }

  Value gru(const Cell::Round& round, CellState& state) const {
    if (round.first_gate > 0) return blend(state.memory, inputs_.projected[2] + inputs_.products[0], state);
    const Value update = gate(0, sum(0));
    const Value reset = gate(0, sum(1));
    if (!cell_.linear_before_reset) {
      state.memory = update;
      return reset * state.hidden;
    }
    const Value product =
        inputs_.parameters.empty() ? inputs_.products[2] : inputs_.products[2] + inputs_.parameters[0];
    return blend(update, fma(reset, product, inputs_.projected[2]), state);
  }

  Value lstm(CellState& state) const {
    const auto peeping = [&](int number) {
      return gate(
          0, inputs_.parameters.empty() ? sum(number) : fma(inputs_.parameters[number], state.memory, sum(number)));
    };
    const Value input = peeping(0);
    const Value forget = cell_.input_forget ? 1 - input : peeping(2);
    state.memory = fma(input, gate(1, sum(3)), forget * state.memory);
    return state.hidden = peeping(1) * activation(2, state.memory);
  }

 private:
  Value sum(int number) const { return inputs_.projected[number] + inputs_.products[number]; }

  Value activation(int position, const Value& x) const {
    const Activation& first = cell_.activations[position];
    const Activation& last = cell_.activations[cell_.activations.size() - cell_.activation_count() + position];
    const auto apply = [&](const Activation& which) { return activate(which.kind, x, which.alpha, which.beta); };
    return first == last ? apply(first) : select(equal(inputs_.direction, 0), apply(first), apply(last));
  }

  Value gate(int position, const Value& x) const {
    if (cell_.open_gate) return cell_.open_gate(x, inputs_.direction);
    return activation(position, cell_.clip ? clamp(x, -*cell_.clip, *cell_.clip) : x);
  }

  Value blend(const Value& update, const Value& candidate, CellState& state) const {
    return state.hidden = fma(1 - update, gate(1, candidate), update * state.hidden);
  }

  const Cell& cell_;
  const CellInputs& inputs_;
};

}  // namespace

Value activate(Activation::Kind kind, const Value& x, const Value& alpha, const Value& beta) {
  using enum Activation::Kind;
  switch (kind) {
    case relu: return max(x, 0);
    case tanh: return kernel::tanh(x);
    case sigmoid: return kernels::sigmoid(x);
    case affine: return x * alpha + beta;
    case leaky_relu: return select(x < 0, x * alpha, x);
    case thresholded_relu: return select(x <= alpha, 0, x);
    case scaled_tanh: return kernel::tanh(x * beta) * alpha;
    case hard_sigmoid: return clamp(x * alpha + beta, 0, 1);
    case elu: return select(x < 0, (exp(x) - 1) * alpha, x);
    case softsign: return x / (abs(x) + 1);
    case softplus: return max(x, 0) + log(exp(-abs(x)) + 1);
  }
  internal_error("unknown activation");
}

std::vector<Cell::Round> Cell::rounds() const {
  if (kind == Kind::gru && !linear_before_reset) return {{0, 2}, {2, 1}};
  return {{0, gates()}};
}

Value Cell::advance(const Round& round, const CellInputs& inputs, CellState& state) const {
  const Gates gates(*this, inputs);
  return kind == Kind::rnn ? gates.rnn(state) : kind == Kind::gru ? gates.gru(round, state) : gates.lstm(state);
}

}  // namespace treadle::kernels
