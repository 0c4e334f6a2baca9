#include "tuner/results.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/scalar.h"
#include "runtime/array.h"
#include "runtime/context.h"

namespace treadle::tuner {
namespace {

/// The floats of a host tensor; a complex element is two. Other types have none.
class Floats {
 public:
  explicit Floats(const Tensor& tensor) : data_(tensor.data()), dtype_(tensor.dtype()) {
    if (is_complex(dtype_)) dtype_ = dtype_ == DType::c64 ? DType::f32 : DType::f64;
    if (is_float(dtype_) && dtype_ <= DType::f64) size_ = tensor.bytes() / byte_width(dtype_);
  }

  DType dtype() const { return dtype_; }
  int64_t size() const { return size_; }

  double operator[](int64_t i) const {
    switch (dtype_) {
      case DType::f16: return f16_to_float(static_cast<const uint16_t*>(data_)[i]);
      case DType::bf16: return bf16_to_float(static_cast<const uint16_t*>(data_)[i]);
      case DType::f32: return static_cast<const float*>(data_)[i];
      default: return static_cast<const double*>(data_)[i];
    }
  }

 private:
  const void* data_;
  DType dtype_;
  int64_t size_ = 0;
};

std::optional<std::string> compare(const Tensor& actual, const Tensor& expected, double least_tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape())
    return formatted("is {} {}, not {} {}", actual.dtype(), actual.shape(), expected.dtype(), expected.shape());
  if (actual.array().host.view == expected.array().host.view) return std::nullopt;
  const Floats got(actual);
  const Floats wanted(expected);
  if (wanted.size() == 0) return "differs";

  double magnitude = 0;
  double error = 0;
  for (int64_t i = 0; i < wanted.size(); ++i) {
    const double a = got[i];
    const double b = wanted[i];
    if (std::isfinite(a) && std::isfinite(b)) {
      magnitude = std::max(magnitude, std::abs(b));
      error = std::max(error, std::abs(a - b));
    } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
      return formatted("has {} in place of {}", a, b);
    }
  }
  if (error <= std::max(least_tolerance, tolerance_for(wanted.dtype())) * magnitude) return std::nullopt;
  return formatted("is off by {:.2g}, in values of up to {:.2g}", error, magnitude);
}

}  // namespace

double tolerance_for(DType dtype) {
  switch (dtype) {
    case DType::bf16: return 3e-2;
    case DType::f16: return 4e-3;
    case DType::f32: return 1e-4;
    case DType::f64: return 1e-11;
    default: return 0;
  }
}

std::vector<Tensor> results_of(const Launch& launch) {
  // The next launch writes the same tensors, or new ones that get this memory back from the pool.
  for (const Tensor& result : launch()) {
    require(result.device().has_value(), "a launch must give the device tensors that it writes, got a host tensor");
    const runtime::Buffer& buffer = result.array().buffer;
    const device::Command poison = device::Fill{buffer.view.slice(0, result.bytes()), 0xFF};
    if (result.bytes() > 0) result.array().context->submit({&poison, 1}, {&buffer, 1});
  }
  std::vector<Tensor> results = launch();
  for (Tensor& result : results) result = result.to_host();
  return results;
}

bool can_check_against(const std::vector<Tensor>& expected) {
  return std::ranges::any_of(expected, [](const Tensor& result) {
    const Floats floats(result);
    for (int64_t i = 0; i < floats.size(); ++i) {
      if (!std::isnan(floats[i])) return true;
    }
    return floats.size() == 0 && result.size() > 0;
  });
}

std::optional<std::string> find_difference(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                                           double least_tolerance) {
  if (actual.size() != expected.size()) return formatted("it gives {} results, not {}", actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (const auto difference = compare(actual[i], expected[i], least_tolerance))
      return formatted("result {} {}", i, *difference);
  }
  return std::nullopt;
}

}  // namespace treadle::tuner
