#pragma once

#include <functional>
#include <optional>

#include "base/dtype.h"
#include "symbolic/shape.h"
#include "treadle/kernel/builder.h"

// The tensors that a kernel family reads and writes. Whatever was fused around them hides behind `load` and `store`.
namespace treadle::kernels {

using kernel::Buffer;
using kernel::Builder;
using kernel::Condition;
using kernel::Index;
using kernel::Value;
using kernel::Variable;
using sym::AxisOrder;
using sym::Coordinates;
using sym::Shape;

/// A global buffer of a recipe.
struct Memory {
  int slot = -1;
  DType dtype = DType::f32;
  Index length;

  Buffer in(const Builder& k) const { return k.global(slot, dtype, length); }
};

/// A tensor that lies in memory. An axis of size 1 may have any stride.
struct Strided {
  Memory memory;
  Index offset;
  std::vector<Index> strides;

  Index index(const Coordinates& at) const { return offset + sym::dot(at, strides); }

  /// Whether `axis` has stride 1, and every line along it starts on a multiple of `elements`.
  bool is_aligned_along(size_t axis, int elements) const;

  /// Reads `index`, an expression in the symbols `at`, as strides, if it is linear in them.
  static std::optional<Strided> from_index(const Memory& memory, const Index& index, const Coordinates& at);
};

struct Input {
  DType dtype = DType::f32;
  Shape shape;
  AxisOrder order;                 ///< In which it is best read.
  std::optional<Strided> strided;  ///< Set unless loading computes something, or the view is not linear.
  bool constant = false;           ///< The same in every run, so a kernel that reads only constants runs once, at load.

  /// The element, in its compute type; zero where `guard` fails. `at` must be in range where the guard holds.
  std::function<Value(const Builder& k, const Coordinates& at, const Condition& guard)> load;

  static Input from(const Strided& strided, Shape shape, AxisOrder order, bool constant = false);
};

struct Output {
  DType dtype = DType::f32;
  Shape shape;
  AxisOrder order;     ///< In which it is best written.
  bool wanted = true;  ///< If not, `store` does nothing.

  /// Runs the epilogue on an element and writes the results. Call it exactly once for each element.
  std::function<void(const Builder& k, const Coordinates& at, const Value& value, const Condition& guard)> store;

  /// Set if `store` only writes `finish(...)` here, so that a kernel may do the writing itself.
  std::optional<Strided> strided;
  std::function<Value(const Builder& k, const Coordinates& at, const Value& value, const Condition& guard)> finish;
  bool has_epilogue = false;  ///< If not, `finish` returns the value as it is.

  static Output to(const Strided& strided, Shape shape, AxisOrder order);
};

}  // namespace treadle::kernels
