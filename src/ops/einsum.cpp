#include "ops/einsum.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

/// A tensor with a letter for each axis. The axes of an ellipsis have the codes 1, 2..., counted from the last.
struct Term {
  Parts value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  Shape sizes(std::string_view wanted) const {
    Shape shape;
    for (const char label : wanted) shape.push_back(value.real.shape()[labels.find(label)]);
    return shape;
  }
  Value arranged(const Value& part, std::string_view order) const {
    Axes axes;
    for (const char label : order) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return transpose(part, axes);
  }
};

Shape followed_by(Shape shape, const Shape& more) {
  shape.insert(shape.end(), more.begin(), more.end());
  return shape;
}

std::string expand_ellipsis(std::string labels, int64_t axes) {
  const size_t dots = labels.find("...");
  if (dots != std::string::npos) labels.erase(dots, 3);
  require(std::ranges::all_of(labels, [](unsigned char c) { return std::isalpha(c) != 0; }),
          "the equation has '{}' in place of letters", labels);
  for (int64_t axis = 1; dots != std::string::npos && axis <= axes; ++axis)
    labels.insert(dots, 1, static_cast<char>(axis));
  return labels;
}

/// Takes the diagonal of repeated labels, and sums over those that are not `needed`.
Term simplify(const Term& term, std::string_view needed) {
  std::string kept;
  std::string summed;
  for (const char label : term.labels) {
    std::string& list = needed.find(label) != std::string_view::npos ? kept : summed;
    if (list.find(label) == std::string::npos) list += label;
  }
  const std::string all = kept + summed;
  const auto diagonal = [&](const Value& part) {
    if (all.size() == term.labels.size()) return term.arranged(part, all);
    return reindex(conform(part, term.sizes(term.labels), "an operand"), term.sizes(all), [&](const Coordinates& at) {
      Coordinates from;
      for (const char label : term.labels) from.push_back(at[all.find(label)]);
      return from;
    });
  };
  Axes axes(summed.size());
  std::iota(axes.begin(), axes.end(), kept.size());
  return {map_parts(term.value, [&](const Value& part) { return squeeze(sum(diagonal(part), axes), axes); }), kept};
}

Term contract(const Term& a, const Term& b, std::string_view needed) {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  for (const char label : a.labels)
    (!b.has(label) ? rows : needed.find(label) != std::string_view::npos ? batch : inner) += label;
  std::ranges::copy_if(b.labels, std::back_inserter(columns), [&](char label) { return !a.has(label); });
  const Shape depth = broadcast_shapes(a.sizes(inner), b.sizes(inner));
  const auto matrix = [&](const Term& term, const Value& part, const std::string& outer) {
    const Value whole =
        broadcast_to(term.arranged(part, batch + outer + inner), followed_by(term.sizes(batch + outer), depth));
    return reshape(whole, followed_by(term.sizes(batch), {sym::product(term.sizes(outer)), sym::product(depth)}));
  };
  const Parts left = map_parts(a.value, [&](const Value& part) { return matrix(a, part, rows); });
  const Parts right =
      map_parts(b.value, [&](const Value& part) { return swap_axes(matrix(b, part, columns), -1, -2); });
  const Parts product = inner.empty() ? left * right : matmul(left, right);
  const Shape leading(product.real.shape().begin(), product.real.shape().end() - 2);
  const Shape shape = followed_by(followed_by(leading, a.sizes(rows)), b.sizes(columns));
  return {map_parts(product, [&](const Value& part) { return reshape(part, shape); }), batch + rows + columns};
}

}  // namespace

Parts einsum(const std::string& equation, const std::vector<Parts>& operands) {
  std::string text = equation;
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string rest = text.substr(0, arrow) + ',';
  require(std::cmp_equal(std::ranges::count(rest, ','), operands.size()), "the equation '{}' does not have {} operands",
          text, operands.size());
  std::vector<Term> terms;
  std::string all;
  int64_t ellipsis_axes = 0;
  for (const Parts& operand : operands) {
    const int rank = operand.real.rank();
    const std::string written = rest.substr(0, rest.find(','));
    rest.erase(0, written.size() + 1);
    const int64_t hidden = written.find("...") != std::string::npos ? rank + 3 - std::ssize(written) : 0;
    ellipsis_axes = std::max(ellipsis_axes, hidden);
    all += terms.emplace_back(Term{operand, expand_ellipsis(written, hidden)}).labels;
    require(std::ssize(terms.back().labels) == rank, "'{}' does not suit the shape {}", written,
            describe(operand.real.shape()));
  }
  std::string output = expand_ellipsis(arrow != std::string::npos ? text.substr(arrow + 2) : "...", ellipsis_axes);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    if (std::ranges::count(all, label) == 1) output += label;
  }
  for (const char label : output) {
    require(all.find(label) != std::string::npos, "the result of '{}' has a label that no operand has", text);
    require(std::ranges::count(output, label) == 1, "the result of '{}' has a label twice", text);
  }
  Term result;
  for (const Term& term : terms) {
    all.erase(0, term.labels.size());
    const Term next = simplify(term, output + all + result.labels);
    result = result.value.real ? contract(result, next, output + all) : next;
  }
  return map_parts(result.value, [&](const Value& part) { return result.arranged(part, output); });
}

}  // namespace treadle::ops
