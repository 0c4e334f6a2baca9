#include "kernels/dense/matrix.h"

#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels::dense {
namespace {

AxisOrder axes_of(Stack::Order order) {
  return order == Stack::Order::by_rows ? AxisOrder{0, 1, 2} : AxisOrder{0, 2, 1};
}

Shape with_padded_lines(Shape shape, Stack::Order order) {
  Index& line = shape[axes_of(order).back()];
  line = round_up(line, 4);
  return shape;
}

/// The output's own memory, if it lies just as scratch memory by rows would.
std::optional<Stack> stack_in(const NumberOutput& output, const NumberType& type) {
  const Output& parts = output.parts;
  const Shape shape = output.shape();
  if (!parts.wanted || !parts.strided || parts.has_epilogue || parts.dtype != type.dtype || !is_multiple(shape[2], 4))
    return std::nullopt;
  const Coordinates at = sym::coordinate_symbols(parts.shape, "$at");
  const Index dense = sym::dot(at, sym::dense_strides(parts.shape, sym::row_major_order(at.size())));
  if (parts.strided->index(at) != dense) return std::nullopt;
  const auto place = [shape](const Index& matrix, const Index& row, const Index& column) {
    return (matrix * shape[1] + row) * shape[2] + column;
  };
  return Stack{parts.strided->memory, type, Stack::Order::by_rows, shape[0], shape[1], shape[2], place};
}

Stack copy_to_work_on(Recipe& recipe, const NumberInput& input, const NumberOutput& output, Stack::Order order) {
  const std::optional<Stack> own = order == Stack::Order::by_rows ? stack_in(output, input.type()) : std::nullopt;
  if (!own) return Stack::copy_of(recipe, input, order);
  fill(recipe, output, [&](const Builder& k, const Coordinates& at) { return input.load(k, at); });
  return *own;
}

}  // namespace

Number Matrix::load(const Index& row, const Index& column, const Condition& guard) const {
  const Number value = type.load(buffer, place(row, column), exists && guard);
  return is_conjugated ? conjugate(value) : value;
}

void Matrix::store(const Index& row, const Index& column, const Number& value, const Condition& guard) const {
  type.store(buffer, place(row, column), is_conjugated ? conjugate(value) : value, exists && guard);
}

Matrix Matrix::block(const Index& row, const Index& column, const Index& height, const Index& width) const {
  const auto shifted = [=, whole = place](const Index& i, const Index& j) { return whole(row + i, column + j); };
  return {buffer, type, height, width, shifted, is_conjugated, exists};
}

Stack Stack::scratch(Recipe& recipe, const NumberType& type, const Shape& shape, Order order) {
  const Shape padded = with_padded_lines(shape, order);
  const std::vector<Index> strides = sym::dense_strides(padded, axes_of(order));
  const auto place = [strides](const Index& matrix, const Index& row, const Index& column) {
    return sym::dot(Coordinates{matrix, row, column}, strides);
  };
  const Memory memory = recipe.scratch(type.dtype, sym::product(padded) * type.parts());
  return {memory, type, order, shape[0], shape[1], shape[2], place};
}

Stack Stack::filled(Recipe& recipe, const NumberType& type, const Shape& shape, Order order,
                    FunctionRef<Number(const Builder&, const Coordinates&, const Condition&)> element) {
  Stack stack = scratch(recipe, type, shape, order);
  const Shape padded = with_padded_lines(shape, order);
  const int line = axes_of(order).back();
  for_each_element(recipe, "pack", padded, axes_of(order), type.dtype, [&](const Builder& k, const Coordinates& at) {
    const Condition inside = padded == shape || at[line] < shape[line];
    stack.in(k, at[0]).store(at[1], at[2], choose(inside, element(k, at, inside), type.of(k, 0)));
  });
  return stack;
}

Stack Stack::copy_of(Recipe& recipe, const NumberInput& input, Order order) {
  return filled(
      recipe, input.type(), input.shape(), order,
      [&](const Builder& k, const Coordinates& at, const Condition& guard) { return input.load(k, at, guard); });
}

Stack Stack::block(const Index& row, const Index& column, const Index& height, const Index& width) const {
  const auto shifted = [=, whole = place](const Index& matrix, const Index& i, const Index& j) {
    return whole(matrix, row + i, column + j);
  };
  return {memory, type, order, count, height, width, shifted, is_conjugated};
}

Stack Stack::transposed() const {
  const auto swapped = [whole = place](const Index& matrix, const Index& i, const Index& j) {
    return whole(matrix, j, i);
  };
  const Order other = order == Order::by_rows ? Order::by_columns : Order::by_rows;
  return {memory, type, other, count, columns, rows, swapped, is_conjugated};
}

Stack Stack::adjoint() const {
  Stack result = transposed();
  result.is_conjugated = !is_conjugated;
  return result;
}

Matrix Stack::in(const Builder& k, const Index& matrix, const Condition& exists) const {
  const auto own = [matrix, all = place](const Index& i, const Index& j) { return all(matrix, i, j); };
  return {memory.in(k), type, rows, columns, own, is_conjugated, exists};
}

Number Stack::load(const Builder& k, const Coordinates& at, const Condition& guard) const {
  return in(k, at[0]).load(at[1], at[2], guard);
}

Workpiece::Workpiece(Recipe& recipe, const NumberInput& input, const NumberOutput& output, Stack::Order order)
    : stack(copy_to_work_on(recipe, input, output, order)), output(output) {}

void Workpiece::deliver(Recipe& recipe) const {
  if (!output.parts.strided || output.parts.strided->memory.slot != stack.memory.slot) copy(recipe, stack, output);
}

void fill(Recipe& recipe, const NumberOutput& output, FunctionRef<Number(const Builder&, const Coordinates&)> element) {
  if (!output.is_wanted()) return;
  for_each_element(recipe, "unpack", output.shape(), {0, 1, 2}, output.parts.dtype,
                   [&](const Builder& k, const Coordinates& at) { output.store(k, at, element(k, at)); });
}

void copy(Recipe& recipe, const Stack& from, const NumberOutput& to) {
  fill(recipe, to, [&](const Builder& k, const Coordinates& at) { return from.load(k, at); });
}

}  // namespace treadle::kernels::dense
