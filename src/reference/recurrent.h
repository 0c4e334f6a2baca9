#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string_view>

#include "reference/array.h"

namespace treadle::reference {

/// An RNN, GRU or LSTM with time as its first axis. Shapes and gate orders are ONNX's; the gates tell the cell.
struct RecurrentLayer {
  Array x;
  Array w;
  Array r;
  std::optional<Array> bias;
  std::optional<Array> lengths;
  std::optional<Array> initial_h;
  std::optional<Array> initial_c;
  std::optional<Array> peepholes;

  bool reverse = false;  ///< Of a layer with one direction.
  /// For each direction in turn. If empty, sigmoid for gates and tanh for the rest.
  std::vector<std::function<double(double)>> activations;
  double clip = std::numeric_limits<double>::infinity();
  bool linear_before_reset = false;
  bool input_forget = false;
};

/// One of ONNX's activations, by its name.
std::function<double(double)> activation(std::string_view name, double alpha, double beta);

/// Y, Y_h and, for the LSTM, Y_c.
std::vector<Array> recurrent(const RecurrentLayer& layer);

}  // namespace treadle::reference
