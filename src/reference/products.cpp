#include "reference/products.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "reference/reduce.h"

namespace treadle::reference {
namespace {

Array transposed(const Array& matrices) {
  Sizes axes(matrices.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes.back(), axes.end()[-2]);
  return transpose(matrices, axes);
}

Array attention_weights(const Array& queries, const Array& keys, const Array& bias, double scale, double softcap) {
  const Array scores = zip(matmul(queries, transposed(keys)), bias, [&](double product, double added) {
    return (softcap > 0 ? softcap * std::tanh(product * scale / softcap) : product * scale) + added;
  });
  return softmax(scores, {std::ssize(scores.shape) - 1});
}

}  // namespace

Array matmul(const Array& a, const Array& b) {
  Sizes shape = broadcast_shapes({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  shape.insert(shape.end(), {a.shape.end()[-2], b.shape.back()});
  return Array::tabulate(shape, [&](const Sizes& at) {
    Sizes in_a = at;
    Sizes in_b = at;
    double total = 0;
    for (int64_t k = 0; k < a.shape.back(); ++k) {
      in_a.back() = in_b.end()[-2] = k;
      total += a[in_a] * b[in_b];
    }
    return total;
  });
}

Array convolve(const Array& x, const Array& weights, const ConvolutionWindow& window, int64_t groups) {
  const size_t axes = x.shape.size() - 2;
  Sizes shape{x.shape[0], weights.shape[0]};
  for (size_t i = 0; i < axes; ++i) {
    const int64_t padded = window.pads_before[i] + x.shape[2 + i] + window.pads_after[i];
    shape.push_back((padded - (weights.shape[2 + i] - 1) * window.dilations[i] - 1) / window.strides[i] + 1);
  }
  Sizes one_filter = weights.shape;
  one_filter[0] = 1;
  const auto filter_size = static_cast<int64_t>(weights.elements.size()) / std::max<int64_t>(1, weights.shape[0]);
  return Array::tabulate(shape, [&](const Sizes& at) {
    const int64_t first_channel = at[1] / (weights.shape[0] / groups) * weights.shape[1];
    int64_t next_weight = at[1] * filter_size;
    Sizes source = at;
    double total = 0;
    for_each_position(one_filter, [&](const Sizes& tap) {
      const double weight = weights.elements[next_weight++];
      source[1] = first_channel + tap[1];
      for (size_t i = 0; i < axes; ++i) {
        source[2 + i] = at[2 + i] * window.strides[i] + tap[2 + i] * window.dilations[i] - window.pads_before[i];
        if (source[2 + i] < 0 || source[2 + i] >= x.shape[2 + i]) return;
      }
      total += weight * x[source];
    });
    return total;
  });
}

Array attention(const Array& queries, const Array& keys, const Array& values, const Array& bias, double scale,
                double softcap) {
  return matmul(attention_weights(queries, keys, bias, scale, softcap), values);
}

std::array<Array, 3> attention_gradients(const Array& queries, const Array& keys, const Array& values,
                                         const Array& bias, double scale, const Array& cotangent) {
  const Array weights = attention_weights(queries, keys, bias, scale, 0);
  const Array pulls = matmul(cotangent, transposed(values));
  const Array mean_pull = sum(zip(weights, pulls, std::multiplies()), {std::ssize(pulls.shape) - 1});
  const Array of_products = zip(weights, zip(pulls, mean_pull, std::minus()),
                                [&](double weight, double pull) { return weight * pull * scale; });
  return {matmul(of_products, keys), matmul(transposed(of_products), queries), matmul(transposed(weights), cotangent)};
}

}  // namespace treadle::reference
