#include <algorithm>
#include <cctype>
#include <utility>

#include "onnx/operators/common.h"
#include "ops/matmul.h"

namespace treadle::onnx {
namespace {

/// A tensor with a letter for each axis. The axes of an ellipsis have the codes 1, 2..., counted from the last.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  Shape sizes(std::string_view wanted) const {
    Shape shape;
    for (const char label : wanted) shape.push_back(value.shape()[labels.find(label)]);
    return shape;
  }
  Value arranged(std::string_view order) const {
    Axes axes;
    for (const char label : order) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return transpose(value, axes);
  }
};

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
  const Value diagonal = all.size() == term.labels.size()
                             ? term.arranged(all)
                             : reindex(conform(term.value, term.sizes(term.labels), "an operand"), term.sizes(all),
                                       [&](const Coordinates& at) {
                                         Coordinates from;
                                         for (const char label : term.labels) from.push_back(at[all.find(label)]);
                                         return from;
                                       });
  const Axes axes = axis_range(std::ssize(kept), std::ssize(all));
  return {squeeze(sum(diagonal, axes), axes), kept};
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
  const auto matrix = [&](const Term& term, const std::string& outer) {
    const Value whole = broadcast_to(term.arranged(batch + outer + inner), joined(term.sizes(batch + outer), depth));
    return reshape(whole, joined(term.sizes(batch), {sym::product(term.sizes(outer)), sym::product(depth)}));
  };
  const Value left = matrix(a, rows);
  const Value right = swap_axes(matrix(b, columns), -1, -2);
  const Value product = inner.empty() ? left * right : matmul(left, right);
  const Shape shape = joined(joined(sizes_of(product, 0, product.rank() - 2), a.sizes(rows)), b.sizes(columns));
  return {reshape(product, shape), batch + rows + columns};
}

Value einsum(Call& call) {
  std::string equation(call.text("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow) + ',';
  require(std::cmp_equal(std::ranges::count(rest, ','), call.input_count()),
          "the equation '{}' does not have {} operands", equation, call.input_count());
  std::vector<Term> terms;
  std::string all;
  int64_t ellipsis_axes = 0;
  for (const Value& input : call.inputs()) {
    const std::string written = rest.substr(0, rest.find(','));
    rest.erase(0, written.size() + 1);
    const int64_t hidden = written.find("...") != std::string::npos ? input.rank() + 3 - std::ssize(written) : 0;
    ellipsis_axes = std::max(ellipsis_axes, hidden);
    all += terms.emplace_back(Term{input, expand_ellipsis(written, hidden)}).labels;
    require(std::ssize(terms.back().labels) == input.rank(), "'{}' does not suit the shape {}", written,
            describe(input.shape()));
  }
  std::string output = expand_ellipsis(arrow != std::string::npos ? equation.substr(arrow + 2) : "...", ellipsis_axes);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    if (std::ranges::count(all, label) == 1) output += label;
  }
  require(std::ranges::all_of(output, [&](char label) { return all.find(label) != std::string::npos; }),
          "the result of '{}' has a label that no operand has", equation);
  Term result;
  for (const Term& term : terms) {
    all.erase(0, term.labels.size());
    const Term next = simplify(term, output + all + result.labels);
    result = result.value ? contract(result, next, output + all) : next;
  }
  return result.arranged(output);
}

}  // namespace

void add_einsum(Registry& registry) { registry.add("Einsum", einsum); }

}  // namespace treadle::onnx
