#pragma once

#include "kernels/operand.h"

namespace treadle::kernels::fourier {

/// A complex number in a kernel.
struct Complex {
  Value real;
  Value imaginary;
};

inline Complex operator+(const Complex& a, const Complex& b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
inline Complex operator-(const Complex& a, const Complex& b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
inline Complex operator*(const Complex& a, double scale) { return {a.real * scale, a.imaginary * scale}; }
inline Complex operator*(const Complex& a, const Complex& b) {
  return {fma(a.real, b.real, -(a.imaginary * b.imaginary)), fma(a.real, b.imaginary, a.imaginary * b.real)};
}
/// a * scale + b.
inline Complex multiply_add(const Complex& a, double scale, const Complex& b) {
  return {fma(a.real, scale, b.real), fma(a.imaginary, scale, b.imaginary)};
}

inline Complex conjugate(const Complex& a) { return {a.real, -a.imaginary}; }
inline Complex times_minus_i(const Complex& a) { return {a.imaginary, -a.real}; }
/// Swapping the parts before and after a forward transform makes it the inverse.
inline Complex swapped(const Complex& a) { return {a.imaginary, a.real}; }

/// Element `index` of a buffer whose parts are interleaved.
inline Complex load_pair(const Buffer& buffer, const Index& index, const Condition& guard = true) {
  return {buffer.load(index * 2, guard), buffer.load(index * 2 + 1, guard)};
}
inline void store_pair(const Buffer& buffer, const Index& index, const Complex& value, const Condition& guard = true) {
  buffer.store(index * 2, value.real, guard);
  buffer.store(index * 2 + 1, value.imaginary, guard);
}

}  // namespace treadle::kernels::fourier
