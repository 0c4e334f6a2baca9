#pragma once

#include "treadle/random.h"

// Images and signals are [batch, channel, space...].
namespace treadle::nn {

using OptionalTensor = std::optional<Tensor>;

/// While one lives, this thread's linear layers, convolutions, attention and recurrences round their float32 operands
/// to `dtype`, which is float16 or bfloat16; or with no type, leave them alone. Norms and losses sum in float32.
class TREADLE_API Autocast {
 public:
  explicit Autocast(std::optional<DType> dtype);
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast();

 private:
  std::optional<DType> outer_;
};

/// One size for each spatial axis, or one for all.
struct PerAxis {
  PerAxis(int64_t size) : sizes{size} {}
  PerAxis(std::initializer_list<int64_t> each) : sizes(each) {}
  PerAxis(std::vector<int64_t> each) : sizes(std::move(each)) {}

  std::vector<int64_t> sizes;
};

/// `weight` is [output, input].
TREADLE_API Tensor linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {});
TREADLE_API Tensor embedding(const Tensor& indices, const Tensor& weight);

struct ConvOptions {
  PerAxis stride = 1;
  PerAxis padding = 0;
  PerAxis dilation = 1;
  int64_t groups = 1;
  PerAxis output_padding = 0;  ///< For a transposed convolution: added at the end of each axis.
};

/// `weight` is [output, input in its group, window...].
TREADLE_API Tensor conv(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
                        const ConvOptions& options = {});
/// `weight` is [input, output in its group, window...].
TREADLE_API Tensor conv_transpose(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
                                  const ConvOptions& options = {});

struct PoolOptions {
  std::optional<PerAxis> stride = std::nullopt;  ///< By default the window.
  PerAxis padding = 0;
  PerAxis dilation = 1;
  bool ceil_mode = false;
  bool counts_padding = true;  ///< In an average.
};

TREADLE_API Tensor max_pool(const Tensor& x, const PerAxis& window, const PoolOptions& options = {});
TREADLE_API Tensor avg_pool(const Tensor& x, const PerAxis& window, const PoolOptions& options = {});

enum class Resampling : uint8_t { nearest, linear };
TREADLE_API Tensor resize(const Tensor& x, const PerAxis& size, Resampling mode = Resampling::nearest,
                          bool aligns_corners = false);

/// These two normalise the last `axes` axes.
TREADLE_API Tensor layer_norm(const Tensor& x, const OptionalTensor& weight = {}, const OptionalTensor& bias = {},
                              double epsilon = 1e-5, int64_t axes = 1);
TREADLE_API Tensor rms_norm(const Tensor& x, const OptionalTensor& weight = {}, double epsilon = 1e-6,
                            int64_t axes = 1);
/// With a group for each channel, it is the instance norm.
TREADLE_API Tensor group_norm(const Tensor& x, int64_t groups, const OptionalTensor& weight = {},
                              const OptionalTensor& bias = {}, double epsilon = 1e-5);
/// In training it goes by the batch's own statistics, and moves the running ones `momentum` of the way to them.
TREADLE_API Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_variance,
                              const OptionalTensor& weight, const OptionalTensor& bias, bool is_training,
                              double momentum = 0.1, double epsilon = 1e-5);

/// Zeroes each element with this probability, and scales the rest to make up for it.
TREADLE_API Tensor dropout(const Tensor& x, double probability, random::Generator generator);

TREADLE_API Tensor gelu(const Tensor& x, bool approximates = false);
TREADLE_API Tensor silu(const Tensor& x);
TREADLE_API Tensor softplus(const Tensor& x);
TREADLE_API Tensor leaky_relu(const Tensor& x, double slope = 0.01);
TREADLE_API Tensor log_softmax(const Tensor& x, int64_t axis = -1);

struct AttentionOptions {
  /// It broadcasts to [..., queries, keys]: booleans for the keys that are seen, or floats to add to the scores.
  OptionalTensor mask = std::nullopt;
  bool causal = false;                         ///< The last query sees every key, and each query before it one fewer.
  std::optional<double> scale = std::nullopt;  ///< By default one over the root of the features.
};

/// Each is [..., head, token, feature]. A head of keys and values may serve several neighbouring heads of queries. A
/// query that sees no key gives zeros.
TREADLE_API Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                             const AttentionOptions& options = {});

/// From `x` to `context`, both [..., token, feature], with the `weights` of a `MultiheadAttention`.
TREADLE_API Tensor multihead_attention(const Tensor& x, const OptionalTensor& context, const NamedTensors& weights,
                                       int64_t heads, const AttentionOptions& options = {});

enum class Cell : uint8_t { rnn_tanh, rnn_relu, gru, lstm };

struct RecurrentOptions {
  int64_t layers = 1;
  bool bidirectional = false;
  bool batch_first = false;
};

/// Runs `x`, [step, batch, feature], through the `weights` of a `Recurrent`. Gives the last layer's states at each
/// step, then each layer's last hidden state, and for an LSTM its last cell state. Those are [layer * direction, batch,
/// unit], as are the `initial` ones, which are zeros by default.
TREADLE_API std::vector<Tensor> recurrent(Cell cell, const Tensor& x, const NamedTensors& weights,
                                          const std::vector<Tensor>& initial = {},
                                          const RecurrentOptions& options = {});

}  // namespace treadle::nn
