#pragma once

#include "kernels/recurrent/recurrent.h"
#include "ops/value.h"

namespace treadle::ops {

using kernels::Activation;
using kernels::Cell;
using kernels::Direction;

/// Shapes and gate orders are ONNX's. Those after `r` may be left out.
struct RecurrentInputs {
  Value x;          ///< [steps, batch, input]
  Value w;          ///< [directions, gates * hidden, input]
  Value r;          ///< [directions, gates * hidden, hidden]
  Value bias;       ///< [directions, 2 * gates * hidden]: the input's, then the recurrent.
  Value lengths;    ///< [batch]. One that is negative or too long makes the next read from the device throw.
  Value initial_h;  ///< [directions, batch, hidden]
  Value initial_c;  ///< The same; for the LSTM.
  Value peepholes;  ///< [directions, 3 * hidden]; for the LSTM.
  /// `x` times the transposed `w`, [steps, batch, directions * gates * hidden], for a caller that has a better way.
  Value product;
};

struct RecurrentOptions {
  Cell cell;  ///< With no activations, gates have the sigmoid and the rest tanh.
  Direction direction = Direction::forward;
  bool batch_first = false;  ///< The batch is the first axis of `x`, the initial states and the results.
};

/// An RNN, GRU or LSTM layer. Returns each step's state, [steps, directions, batch, hidden], then the final state and,
/// for the LSTM, the final cell state. Results are zero past a sequence's length, and all zero for an empty sequence.
std::vector<Value> recurrent(const RecurrentInputs& inputs, const RecurrentOptions& options);

}  // namespace treadle::ops
