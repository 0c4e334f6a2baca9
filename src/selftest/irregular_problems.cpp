// Families whose work depends on indices or on codes.
#include <cmath>

#include "graph/primitives/suppress.h"
#include "kernels/reduce/reduce.h"
#include "kernels/scatter/scatter.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/ordering.h"
#include "ops/quantized_products.h"
#include "ops/selection.h"
#include "ops/views.h"
#include "reference/products.h"
#include "selftest/problem.h"

namespace treadle::diagnosis {
namespace {

using ops::operator-, ops::operator<;

Problem packed_product(DType dtype, int64_t rows) {
  constexpr int64_t depth = 96;
  constexpr int64_t columns = 40;
  const auto code = [](int64_t place) { return place * place / 7 % 16; };
  std::string codes;
  for (int64_t place = 0; place < depth * columns; ++place) codes += static_cast<char>(code(place));
  return {"quantized",
          "product with 4-bit weights",
          dtype,
          {{rows, depth}},
          [=](Values in) {
            const ops::Value scales = ops::full({depth / 32, columns}, Scalar::from_double(dtype, 0.125));
            return matmul(in[0], ops::quantized(ops::constant(DType::u8, {depth, columns}, SharedBytes::adopt(codes)),
                                                DType::u4, scales, ops::scalar(DType::i32, 8), 0, 32));
          },
          [=](Arrays in) {
            return reference::matmul(in[0], Array::tabulate({depth, columns}, [&](const Sizes& at) {
                                       return static_cast<double>(code(at[0] * columns + at[1]) - 8) / 8;
                                     }));
          }};
}

Problem sums_between_squares() {
  constexpr int64_t segments = 70;
  return {"segments",
          "sums of growing segments",
          DType::i32,
          {{segments * segments}},
          [](Values in) {
            const auto squares = [](const ops::Coordinates& at) { return at[0] * at[0]; };
            return ops::reduce_segments(in[0], ops::from_formula(DType::i64, {segments + 1}, squares),
                                        kernels::Reducer::sum);
          },
          [](Arrays in) {
            return Array::tabulate({segments}, [&](const Sizes& at) {
              double sum = 0;
              for (int64_t i = at[0] * at[0]; i < (at[0] + 1) * (at[0] + 1); ++i) sum += in[0].elements[i];
              return sum;
            });
          }};
}

Problem scattered_sums() {
  constexpr int64_t rows = 19;
  constexpr int64_t updates = 301;
  return {"scatter",
          "sums into rows",
          DType::f32,
          {{rows, 5}, {updates, 5}},
          [](Values in) {
            const auto target = [](const ops::Coordinates& at) { return at[0] * at[0] % rows; };
            return ops::scatter_rows(in[0], ops::from_formula(DType::i64, {updates}, target), in[1],
                                     kernels::Combine::add);
          },
          [](Arrays in) {
            return Array::tabulate(in[0].shape, [&](const Sizes& at) {
              double sum = in[0][at];
              for (int64_t i = 0; i < updates; ++i) sum += i * i % rows == at[0] ? in[1][{i, at[1]}] : 0;
              return sum;
            });
          }};
}

Problem points_kept_apart() {
  constexpr int64_t points = 301;
  constexpr int distance = 3;
  return {"suppress",
          "points kept apart",
          DType::i32,
          {{1, points}},
          [](Values in) {
            const ops::Value conflicts =
                ops::abs(ops::expand_dims(in[0], {1}) - ops::expand_dims(in[0], {2})) < distance;
            return apply_primitive(graph::Suppress(), {in[0] < 90, conflicts, ops::scalar(DType::i32, points)},
                                   in[0].type());
          },
          [](Arrays in) {
            std::vector<double> kept;
            return map(in[0], [&](double point) {
              const auto conflicts = [&](double other) { return std::abs(other - point) < distance; };
              if (point >= 90 || std::ranges::any_of(kept, conflicts)) return 0.0;
              kept.push_back(point);
              return 1.0;
            });
          }};
}

}  // namespace

std::vector<Problem> irregular_problems() {
  return {packed_product(DType::f32, 3), packed_product(DType::f16, 37), sums_between_squares(), scattered_sums(),
          points_kept_apart()};
}

}  // namespace treadle::diagnosis
