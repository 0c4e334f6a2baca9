#pragma once

#include "lazy/defer.h"
#include "treadle/array/types.h"

// How the array functions take their arguments.
namespace treadle::array {

/// A value of one kind can be held by any higher kind.
enum class Kind : uint8_t { boolean, integer, real, complex };
Kind kind_of(DType dtype);
Kind kind_of(const Literal& number);
DType default_type(Kind kind, const Device& device);

/// The device of a tensor; the default one for a host tensor.
Device device_for(const Tensor& x);
/// Those on the host are copied to the device of the first that has one. Work on one alone would take the default.
std::vector<Tensor> together(std::vector<Tensor> tensors);
inline Tensor beside(const Tensor& x, const Tensor& other) { return x.device() ? x : together({x, other})[0]; }

/// These give `x` itself if it has the type. An integer literal must fit.
Tensor converted(const Tensor& x, DType dtype);
Tensor converted(const TensorLike& x, DType dtype, const Device& device);
/// Booleans and integers become the device's default float.
Tensor inexact(const Tensor& x);

/// Finds the type and the device that some operands share.
class Promotion {
 public:
  explicit Promotion(std::initializer_list<const TensorLike*> operands);
  template <class Operand>
  explicit Promotion(const std::vector<Operand>& operands) {
    for (const Operand& operand : operands) add(operand);
  }

  Device device() const { return device_.has_value() ? *device_ : Device(); }
  DType dtype() const { return at_least(Kind::boolean); }
  DType at_least(Kind kind) const;
  /// Where `dtype` would refuse an integer literal as too large, a type that holds it.
  DType holding_literals() const;

 private:
  void add(const Tensor& tensor);
  void add(const TensorLike& operand);

  std::optional<Device> device_;
  std::optional<DType> dtype_;  ///< Of the tensors.
  bool has_wide_floats_ = false;
  Kind literal_kind_ = Kind::boolean;
  int64_t least_literal_ = 0;
  uint64_t greatest_literal_ = 0;
};

/// The tensors in the type that they share.
std::vector<Tensor> promoted(const std::vector<Tensor>& tensors);

inline int rank_of(const Tensor& x) { return static_cast<int>(x.shape().size()); }
/// Counted from the start. Throws for an axis that is missing or repeated.
std::vector<int64_t> listed_axes(const Axes& axes, int rank);
/// The rest, in order.
std::vector<int64_t> other_axes(const std::vector<int64_t>& axes, int rank);

}  // namespace treadle::array
