#pragma once

#include <array>

#include "kernels/recurrent/cell.h"

namespace treadle::onnx {

using kernels::Activation;

struct NamedActivation {
  std::string_view name;
  Activation defaults;
  int parameters = 0;  ///< 1 if it takes an alpha, 2 if also a beta.
};

inline constexpr std::array<NamedActivation, 11> named_activations{{
    {"Relu", {Activation::Kind::relu}},
    {"Tanh", {Activation::Kind::tanh}},
    {"Sigmoid", {Activation::Kind::sigmoid}},
    {"Affine", {Activation::Kind::affine, 1, 0}, 2},
    {"LeakyRelu", {Activation::Kind::leaky_relu, 0.01}, 1},
    {"ThresholdedRelu", {Activation::Kind::thresholded_relu, 1}, 1},
    {"ScaledTanh", {Activation::Kind::scaled_tanh, 1, 1}, 2},
    {"HardSigmoid", {Activation::Kind::hard_sigmoid, 0.2, 0.5}, 2},
    {"Elu", {Activation::Kind::elu, 1}, 1},
    {"Softsign", {Activation::Kind::softsign}},
    {"Softplus", {Activation::Kind::softplus}},
}};

}  // namespace treadle::onnx
