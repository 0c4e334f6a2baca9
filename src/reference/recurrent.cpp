#include "reference/recurrent.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace treadle::reference {
namespace {

using Vector = std::vector<double>;

/// One sequence in one direction.
class Pass {
 public:
  Pass(const RecurrentLayer& layer, int64_t direction, int64_t row)
      : layer_(layer), direction_(direction), row_(row), size_(layer.r.shape[2]), gates_(layer.r.shape[1] / size_) {
    for (int64_t j = 0; j < size_; ++j) {
      h_.push_back(layer.initial_h ? (*layer.initial_h)[{direction, row, j}] : 0);
      c_.push_back(layer.initial_c ? (*layer.initial_c)[{direction, row, j}] : 0);
    }
  }

  const Vector& h() const { return h_; }
  const Vector& c() const { return c_; }

  void step(int64_t time) {
    const int64_t inputs = layer_.x.shape[2];
    const auto x = layer_.x.elements.begin() + (time * layer_.x.shape[1] + row_) * inputs;
    const Vector from_x = affine(layer_.w, {x, x + inputs}, 0);
    const Vector from_h = affine(layer_.r, h_, gates_ * size_);
    if (gates_ == 3) return gru(from_x, from_h);
    if (gates_ == 4) return lstm(from_x, from_h);
    for (int64_t j = 0; j < size_; ++j) h_[j] = gate(0, from_x[j] + from_h[j]);
  }

 private:
  Vector affine(const Array& weights, const Vector& vector, int64_t first_bias) const {
    Vector result;
    for (int64_t i = 0; i < gates_ * size_; ++i) {
      const double* line = weights.elements.data() + (direction_ * gates_ * size_ + i) * std::ssize(vector);
      double sum = layer_.bias ? (*layer_.bias)[{direction_, first_bias + i}] : 0;
      for (size_t j = 0; j < vector.size(); ++j) sum += line[j] * vector[j];
      result.push_back(sum);
    }
    return result;
  }

  double activation(int position, double x) const {
    if (layer_.activations.empty()) return position == 0 && gates_ > 1 ? 1 / (1 + std::exp(-x)) : std::tanh(x);
    return layer_.activations[direction_ * std::ssize(layer_.activations) / layer_.r.shape[0] + position](x);
  }

  double gate(int position, double x) const { return activation(position, std::clamp(x, -layer_.clip, layer_.clip)); }

  void gru(const Vector& from_x, const Vector& from_h) {
    Vector reset(size_);
    Vector reset_h(size_);
    for (int64_t j = 0; j < size_; ++j) {
      reset[j] = gate(0, from_x[size_ + j] + from_h[size_ + j]);
      reset_h[j] = reset[j] * h_[j];
    }
    const Vector from_reset_h = affine(layer_.r, reset_h, gates_ * size_);
    for (int64_t j = 0; j < size_; ++j) {
      const int64_t n = 2 * size_ + j;
      const double update = gate(0, from_x[j] + from_h[j]);
      const double candidate =
          gate(1, from_x[n] + (layer_.linear_before_reset ? reset[j] * from_h[n] : from_reset_h[n]));
      h_[j] = (1 - update) * candidate + update * h_[j];
    }
  }

  void lstm(const Vector& from_x, const Vector& from_h) {
    for (int64_t j = 0; j < size_; ++j) {
      const auto sum = [&](int number) { return from_x[number * size_ + j] + from_h[number * size_ + j]; };
      const auto peep = [&](int number) {
        return layer_.peepholes ? (*layer_.peepholes)[{direction_, number * size_ + j}] * c_[j] : 0;
      };
      const double input = gate(0, sum(0) + peep(0));
      const double forget = layer_.input_forget ? 1 - input : gate(0, sum(2) + peep(2));
      c_[j] = forget * c_[j] + input * gate(1, sum(3));
      h_[j] = gate(0, sum(1) + peep(1)) * activation(2, c_[j]);
    }
  }

  const RecurrentLayer& layer_;
  int64_t direction_;
  int64_t row_;
  int64_t size_;
  int64_t gates_;
  Vector h_;
  Vector c_;
};

}  // namespace

std::function<double(double)> activation(std::string_view name, double alpha, double beta) {
  if (name == "Relu") return [](double x) { return std::max(x, 0.0); };
  if (name == "Tanh") return [](double x) { return std::tanh(x); };
  if (name == "Sigmoid") return [](double x) { return 1 / (1 + std::exp(-x)); };
  if (name == "Affine") return [=](double x) { return alpha * x + beta; };
  if (name == "LeakyRelu") return [=](double x) { return x >= 0 ? x : alpha * x; };
  if (name == "ThresholdedRelu") return [=](double x) { return x > alpha ? x : 0; };
  if (name == "ScaledTanh") return [=](double x) { return alpha * std::tanh(beta * x); };
  if (name == "HardSigmoid") return [=](double x) { return std::clamp(alpha * x + beta, 0.0, 1.0); };
  if (name == "Elu") return [=](double x) { return x >= 0 ? x : alpha * std::expm1(x); };
  if (name == "Softsign") return [](double x) { return x / (1 + std::abs(x)); };
  if (name == "Softplus") return [](double x) { return std::log1p(std::exp(x)); };
  fail("there is no activation '{}'", name);
}

std::vector<Array> recurrent(const RecurrentLayer& layer) {
  const int64_t steps = layer.x.shape[0];
  const int64_t batch = layer.x.shape[1];
  const int64_t directions = layer.r.shape[0];
  const int64_t size = layer.r.shape[2];
  Array y = Array::zeros({steps, directions, batch, size});
  Array y_h = Array::zeros({directions, batch, size});
  Array y_c = y_h;
  for_each_position({directions, batch}, [&](const Sizes& at) {
    const int64_t length = layer.lengths ? static_cast<int64_t>((*layer.lengths)[{at[1]}]) : steps;
    const int64_t first = (at[0] * batch + at[1]) * size;
    Pass pass(layer, at[0], at[1]);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t time = layer.reverse || at[0] == 1 ? length - 1 - i : i;
      pass.step(time);
      std::ranges::copy(pass.h(), y.elements.begin() + time * directions * batch * size + first);
      std::ranges::copy(pass.h(), y_h.elements.begin() + first);
      std::ranges::copy(pass.c(), y_c.elements.begin() + first);
    }
  });
  if (layer.r.shape[1] == 4 * size) return {y, y_h, y_c};
  return {y, y_h};
}

}  // namespace treadle::reference
