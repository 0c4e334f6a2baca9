#pragma once

#include "kernels/number.h"
#include "kernels/recipe.h"

namespace treadle::kernels::dense {

/// A view of one matrix in shared or global memory, inside a kernel.
struct Matrix {
  Buffer buffer;
  NumberType type;
  Index rows;
  Index columns;
  std::function<Index(const Index& row, const Index& column)> place;
  bool is_conjugated = false;
  Condition exists = true;  ///< Elsewhere it reads as zeros, and is not written.

  Number load(const Index& row, const Index& column, const Condition& guard = true) const;
  void store(const Index& row, const Index& column, const Number& value, const Condition& guard = true) const;
  Matrix block(const Index& row, const Index& column, const Index& height, const Index& width) const;
};

/// A view of matrices of one shape in a recipe's memory.
struct Stack {
  enum class Order : uint8_t { by_rows, by_columns };

  Memory memory;
  NumberType type;
  Order order;
  Index count;
  Index rows;
  Index columns;
  std::function<Index(const Index& matrix, const Index& row, const Index& column)> place;
  bool is_conjugated = false;

  /// Its lines are padded to whole runs of 16 bytes.
  static Stack scratch(Recipe& recipe, const NumberType& type, const Shape& shape, Order order);
  /// The same, set to `element`, which is not asked for the padding. That is zero.
  static Stack filled(Recipe& recipe, const NumberType& type, const Shape& shape, Order order,
                      FunctionRef<Number(const Builder&, const Coordinates&, const Condition& guard)> element);
  static Stack copy_of(Recipe& recipe, const NumberInput& input, Order order);

  Stack block(const Index& row, const Index& column, const Index& height, const Index& width) const;
  Stack transposed() const;
  Stack adjoint() const;

  Matrix in(const Builder& k, const Index& matrix, const Condition& exists = true) const;
  Number load(const Builder& k, const Coordinates& at, const Condition& guard = true) const;
};

/// A copy of an input to work on, which then becomes an output. It lies in the output's memory if that suits.
struct Workpiece {
  Stack stack;
  const NumberOutput& output;

  Workpiece(Recipe& recipe, const NumberInput& input, const NumberOutput& output, Stack::Order order);
  void deliver(Recipe& recipe) const;
};

/// Adds a kernel that sets each element of `output`, if that is wanted.
void fill(Recipe& recipe, const NumberOutput& output, FunctionRef<Number(const Builder&, const Coordinates&)> element);
void copy(Recipe& recipe, const Stack& from, const NumberOutput& to);

}  // namespace treadle::kernels::dense
