#pragma once

#include <array>

#include "kernels/tuple.h"

// From random uint32 words to draws. A float64 takes two words where a float32 takes one.
namespace treadle::kernels {

/// Gives the next word each time.
using Words = FunctionRef<Value()>;

inline int words_for(DType real) { return real == DType::f64 ? 2 : 1; }

/// Evenly spaced from 0 up to but not including 1.
Value draw_uniform(Words words, DType real);
/// Above 0 and at most 1, and as fine near 0 as the words allow, for taking logarithms.
Value draw_positive_uniform(Words words, DType real);
/// Two independent standard normals, by Box and Muller's transform, from two floats' words.
std::array<Value, 2> draw_normals(Words words, DType real);
/// From 0 to the uint32 or uint64 `greatest`, from twice as many bits as that has, so the bias is under 2^-32.
Value draw_integer(Words words, const Value& greatest);

// These reject and draw again, from a Philox stream of their own with two words as its key. Parameters outside their
// domain give NaN, or -1 for the counts, which are int64.
Value draw_gamma(const Builder& k, Words words, const Value& shape);
Value draw_poisson(const Builder& k, Words words, const Value& rate);
Value draw_binomial(const Builder& k, Words words, const Value& trials, const Value& probability);

}  // namespace treadle::kernels
