#pragma once

#include "treadle/nn/functions.h"

// Losses are float32, or float64 for float64. A prediction and its target must have one shape, unless said otherwise.
namespace treadle::nn {

enum class Reduction : uint8_t { mean, sum, none };

struct ClassOptions {
  Reduction reduction = Reduction::mean;
  OptionalTensor weight = std::nullopt;  ///< For each class. A mean over labels is weighted by it too.
  int64_t ignored_label = -100;
  double label_smoothing = 0;
};

/// The classes are the last axis. `target` holds their probabilities, or labels and lacks that axis. A label that is
/// out of range makes the next read from the device throw.
TREADLE_API Tensor cross_entropy(const Tensor& logits, const Tensor& target, const ClassOptions& options = {});
/// The same, after the `log_softmax`.
TREADLE_API Tensor nll_loss(const Tensor& log_probabilities, const Tensor& target, const ClassOptions& options = {});

TREADLE_API Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                                    Reduction reduction = Reduction::mean);
/// `target` holds probabilities. A mean is over all but the last axis, and so is that of the divergences.
TREADLE_API Tensor kl_div(const Tensor& log_probabilities, const Tensor& target, Reduction reduction = Reduction::mean);

TREADLE_API Tensor mse_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::mean);
TREADLE_API Tensor l1_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::mean);
TREADLE_API Tensor huber_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::mean,
                              double delta = 1);

}  // namespace treadle::nn
