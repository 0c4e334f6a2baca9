#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/fft.h"
#include "ops/ordering.h"
#include "ops/selection.h"
#include "selftest/problem.h"

namespace treadle::diagnosis {
namespace {

/// `x`, after `change` has been applied to each of its rows.
Array with_each_row(Array x, FunctionRef<void(std::span<double>)> change) {
  for (size_t first = 0; first < x.elements.size(); first += x.shape[1])
    change(std::span(x.elements).subspan(first, x.shape[1]));
  return x;
}

Problem real_transform(DType dtype, int64_t length) {
  const auto by_definition = [=](Arrays in) {
    return Array::tabulate({3, length / 2 + 1, 2}, [&](const Sizes& at) {
      double sum = 0;
      for (int64_t point = 0; point < length; ++point) {
        const double angle =
            -2 * std::numbers::pi * static_cast<double>(point * at[1] % length) / static_cast<double>(length);
        sum += in[0][{at[0], point}] * (at[2] == 0 ? std::cos(angle) : std::sin(angle));
      }
      return sum;
    });
  };
  return {"fft",
          "real transform",
          dtype,
          {{3, length}},
          [=](Values in) { return interleave(ops::real_fft(in[0], 1, length)); },
          by_definition};
}

Problem running_sums(DType dtype, int64_t length) {
  return {"scan",
          "cumulative sum",
          dtype,
          {{2, length}},
          [](Values in) { return ops::cumulative_sum(in[0], 1); },
          [](Arrays in) {
            return with_each_row(in[0],
                                 [](std::span<double> row) { std::partial_sum(row.begin(), row.end(), row.begin()); });
          }};
}

Problem sorted_rows(DType dtype, int64_t length) {
  return {"sort",
          "sort",
          dtype,
          {{2, length}},
          [](Values in) { return ops::sort(in[0], 1); },
          [](Arrays in) { return with_each_row(in[0], [](std::span<double> row) { std::ranges::sort(row); }); }};
}

Problem counted_bins() {
  return {"histogram",
          "bincount",
          DType::i32,
          {{5001}},
          [](Values in) { return ops::bincount(in[0], 70); },
          [](Arrays in) {
            return Array::tabulate({70}, [&](const Sizes& at) {
              return static_cast<double>(std::ranges::count(in[0].elements, static_cast<double>(at[0])));
            });
          }};
}

}  // namespace

std::vector<Problem> line_problems() {
  using enum DType;
  return {real_transform(f32, 24), real_transform(f32, 2 * 37), real_transform(f64, 45), running_sums(i32, 1501),
          running_sums(f32, 9001), sorted_rows(i8, 201),        sorted_rows(f32, 5001),  counted_bins()};
}

}  // namespace treadle::diagnosis
