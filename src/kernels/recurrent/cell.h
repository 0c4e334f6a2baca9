#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernels/operand.h"

// The arithmetic of one hidden unit in one step. Every variant shares it.
namespace treadle::kernels {

struct Activation {
  enum class Kind : uint8_t {
    relu,
    tanh,
    sigmoid,
    affine,
    leaky_relu,
    thresholded_relu,
    scaled_tanh,
    hard_sigmoid,
    elu,
    softsign,
    softplus,
  };

  Kind kind = Kind::tanh;
  double alpha = 0;
  double beta = 0;

  bool operator==(const Activation&) const = default;
};

Value activate(Activation::Kind kind, const Value& x, const Value& alpha, const Value& beta);

struct CellState {
  Value hidden;
  Value memory;  ///< The LSTM's cell state, or the GRU's update gate from one round to the next.
};

struct CellInputs {
  Index direction;
  std::vector<Value> projected;   ///< For each gate: the input's product, with the biases.
  std::vector<Value> products;    ///< For each gate of the round: the recurrent product.
  std::vector<Value> parameters;  ///< The unit's peepholes, or the bias that the GRU's reset gate scales; or nothing.
};

/// Gates are in ONNX's order: update, reset, candidate for the GRU; input, output, forget, candidate for the LSTM.
struct Cell {
  enum class Kind : uint8_t { rnn, gru, lstm };
  /// Gates whose recurrent products can be taken together.
  struct Round {
    int first_gate;
    int gates;
  };

  Kind kind = Kind::rnn;
  std::vector<Activation> activations;  ///< `activation_count()` for each direction.
  std::optional<double> clip;           ///< Bounds what each gate's activation is given.
  bool linear_before_reset = false;     ///< The GRU's reset gate scales the product, and not the state.
  bool input_forget = false;            ///< The LSTM's forget gate is 1 less its input gate.
  /// If set, stands for the clip and activation of every gate: for a kernel that is traced before they are known.
  std::function<Value(const Value& x, const Index& direction)> open_gate;

  int gates() const { return kind == Kind::rnn ? 1 : kind == Kind::gru ? 3 : 4; }
  int activation_count() const { return static_cast<int>(kind) + 1; }
  /// One, but for the GRU that resets its state before multiplying it.
  std::vector<Round> rounds() const;

  /// Does one round of a step, and returns the unit's element of the vector that the next round multiplies.
  Value advance(const Round& round, const CellInputs& inputs, CellState& state) const;
};

}  // namespace treadle::kernels
