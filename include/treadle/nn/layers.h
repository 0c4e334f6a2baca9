#pragma once

#include "treadle/nn/functions.h"

namespace treadle::nn {

/// Named tensors, and the modules that it is made of. Copies share all of it.
///
///     struct Net : nn::Module {
///       explicit Net(const nn::Init& init) : first(add("first", nn::Linear(init, 64, 10))) {}
///       nn::Linear first;
///     };
class TREADLE_API Module {
 public:
  Module();

  /// What training changes, under names such as "first.weight". A tensor that has several names appears once.
  NamedTensors parameters() const;
  /// Those and the buffers: all that a checkpoint needs.
  NamedTensors state() const;

  /// For it and all its parts. A compiled function keeps the mode that it was traced in.
  void train(bool is_training = true) const;
  bool is_training() const;

 protected:
  /// These give back what they register.
  Tensor add_parameter(const std::string& name, const Tensor& tensor);
  Tensor add_buffer(const std::string& name, const Tensor& tensor);
  template <class Part>
  Part add(const std::string& name, Part part) {
    add_part(name, part);
    return part;
  }

 private:
  struct Members;

  void add_part(const std::string& name, const Module& part);

  std::shared_ptr<Members> members_;
};

/// What a new layer's weights are drawn from, on its device, and their type.
struct Init {
  Init(random::Generator generator, DType dtype = DType::f32) : generator(std::move(generator)), dtype(dtype) {}

  random::Generator generator;
  DType dtype;
};

struct TREADLE_API Linear : Module {
  Linear(const Init& init, int64_t inputs, int64_t outputs, bool has_bias = true);
  Tensor operator()(const Tensor& x) const { return linear(x, weight, bias); }

  Tensor weight;
  OptionalTensor bias;
};

struct TREADLE_API Embedding : Module {
  Embedding(const Init& init, int64_t count, int64_t features);
  Tensor operator()(const Tensor& indices) const { return embedding(indices, weight); }

  Tensor weight;
};

/// `window` has a size for each spatial axis.
struct TREADLE_API Conv : Module {
  Conv(const Init& init, int64_t inputs, int64_t outputs, const Shape& window, ConvOptions options = {},
       bool has_bias = true);
  Tensor operator()(const Tensor& x) const { return conv(x, weight, bias, options); }

  ConvOptions options;
  Tensor weight;
  OptionalTensor bias;
};

struct TREADLE_API ConvTranspose : Module {
  ConvTranspose(const Init& init, int64_t inputs, int64_t outputs, const Shape& window, ConvOptions options = {},
                bool has_bias = true);
  Tensor operator()(const Tensor& x) const { return conv_transpose(x, weight, bias, options); }

  ConvOptions options;
  Tensor weight;
  OptionalTensor bias;
};

/// A weight of ones and perhaps a bias of zeros, which is what all norms have.
struct TREADLE_API Norm : Module {
  Norm(const Init& init, const Shape& shape, double epsilon, bool has_bias);

  double epsilon;
  Tensor weight;
  OptionalTensor bias;
};

struct TREADLE_API LayerNorm : Norm {
  LayerNorm(const Init& init, const Shape& shape, double epsilon = 1e-5, bool has_bias = true)
      : Norm(init, shape, epsilon, has_bias) {}
  Tensor operator()(const Tensor& x) const { return layer_norm(x, weight, bias, epsilon, std::ssize(weight.shape())); }
};

struct TREADLE_API RmsNorm : Norm {
  RmsNorm(const Init& init, const Shape& shape, double epsilon = 1e-6) : Norm(init, shape, epsilon, false) {}
  Tensor operator()(const Tensor& x) const { return rms_norm(x, weight, epsilon, std::ssize(weight.shape())); }
};

struct TREADLE_API GroupNorm : Norm {
  GroupNorm(const Init& init, int64_t groups, int64_t channels, double epsilon = 1e-5)
      : Norm(init, {channels}, epsilon, true), groups(groups) {}
  Tensor operator()(const Tensor& x) const { return group_norm(x, groups, weight, bias, epsilon); }

  int64_t groups;
};

struct TREADLE_API BatchNorm : Norm {
  BatchNorm(const Init& init, int64_t channels, double epsilon = 1e-5, double momentum = 0.1);
  Tensor operator()(const Tensor& x) const {
    return batch_norm(x, running_mean, running_variance, weight, bias, is_training(), momentum, epsilon);
  }

  double momentum;
  Tensor running_mean;
  Tensor running_variance;
};

/// The generator is part of its state.
struct TREADLE_API Dropout : Module {
  Dropout(const Init& init, double probability);
  Tensor operator()(const Tensor& x) const { return dropout(x, is_training() ? probability : 0, generator); }

  double probability;
  random::Generator generator;
};

struct TREADLE_API MultiheadAttention : Module {
  MultiheadAttention(const Init& init, int64_t features, int64_t heads, bool has_bias = true);
  /// With no context, `x` attends to itself.
  Tensor operator()(const Tensor& x, const OptionalTensor& context = {}, const AttentionOptions& options = {}) const {
    return multihead_attention(x, context, parameters(), heads, options);
  }

  int64_t heads;
};

/// An RNN, a GRU or an LSTM.
struct TREADLE_API Recurrent : Module {
  Recurrent(const Init& init, Cell cell, int64_t inputs, int64_t hidden, const RecurrentOptions& options = {},
            bool has_bias = true);
  std::vector<Tensor> operator()(const Tensor& x, const std::vector<Tensor>& initial = {}) const {
    return recurrent(cell, x, parameters(), initial, options);
  }

  Cell cell;
  RecurrentOptions options;
};

}  // namespace treadle::nn
