#include "onnx/run/segment.h"

#include <algorithm>

#include "base/format.h"
#include "base/scalar.h"
#include "graph/known.h"
#include "graph/primitives/leaves.h"
#include "onnx/run/trace.h"
#include "onnx/tensors.h"

namespace treadle::onnx {
namespace {

constexpr int most_deciding_elements = 8;

/// Short lists of integers are read as sizes, so that new values need no new plan. All else is a constant.
bool is_list(const Tensor& answer) {
  return (answer.dtype() == DType::i64 || answer.dtype() == DType::i32) && answer.size() <= 64;
}

bool becomes_symbol(int64_t value) { return value > 1 && value < INT32_MAX; }

Integers elements_of(const Tensor& list) {
  Integers elements(list.size());
  for (int64_t i = 0; i < list.size(); ++i) elements[i] = Scalar::read(list.dtype(), list.data(), i).to_integer();
  return elements;
}

/// Sizes reach a plan as the shape of one more argument, which has no elements.
std::vector<graph::Parameter> all_parameters(const Boundary& boundary) {
  std::vector<graph::Parameter> parameters = boundary.parameters;
  std::vector<graph::Dimension> sizes(boundary.sizes.begin(), boundary.sizes.end());
  sizes.insert(sizes.begin(), int64_t{0});
  if (sizes.size() > 1) parameters.push_back({"sizes", DType::u8, std::move(sizes)});
  return parameters;
}

/// An argument that `asked` follows from, if it follows from a few integers alone.
std::optional<size_t> deciding_argument(const Value& asked) {
  std::optional<size_t> found;
  for (const graph::Node* node : graph::topological_order({&asked, 1})) {
    if (!(sym::product(node->shape()) <= most_deciding_elements).always()) return std::nullopt;
    const auto* argument = node->as<graph::Argument>();
    if (argument == nullptr) continue;
    if (!graph::can_hold_sizes(node->type.dtype)) return std::nullopt;
    found = argument->position;
  }
  return found;
}

/// Starts the model again with one of its arguments known.
Ending restart_knowing(Boundary entry, size_t argument) {
  entry.sizes.clear();
  Ending ending{.next = std::move(entry), .keeps_answers = true};
  ending.digest = digest_of(ending.next);
  for (size_t i = 0; i < ending.next.parameters.size(); ++i) ending.arguments.push_back({true, i});
  ending.question = {~static_cast<int>(argument), ending.arguments[argument]};
  return ending;
}

}  // namespace

Digest digest_of(const std::map<int, Tensor>& answers) {
  Digest digest;
  for (const auto& [ordinal, answer] : answers) {
    digest.add(ordinal).add(static_cast<uint64_t>(answer.dtype())).add(answer.shape().size());
    if (answer.device()) continue;
    for (const int64_t size : answer.shape()) digest.add(size);
    if (!is_list(answer)) digest.add(to_array(answer).bytes.view);
    for (const int64_t element : is_list(answer) ? elements_of(answer) : Integers())
      digest.add(becomes_symbol(element) ? 2 : element);
  }
  return digest;
}

std::vector<Tensor> all_arguments(const Progress& progress) {
  std::vector<Tensor> arguments = progress.arguments;
  Integers sizes = progress.sizes;
  for (const auto& [ordinal, answer] : progress.answers) {
    if (answer.device()) {
      arguments.push_back(answer);
    } else if (is_list(answer)) {
      std::ranges::copy_if(elements_of(answer), std::back_inserter(sizes), becomes_symbol);
    }
  }
  if (sizes.empty()) return arguments;
  sizes.insert(sizes.begin(), 0);
  arguments.push_back(Tensor::borrow(DType::u8, std::move(sizes), nullptr, nullptr));
  return arguments;
}

Segment::Items Segment::add_answers(Boundary& boundary, const std::map<int, Tensor>& answers) {
  Items items;
  for (const auto& [ordinal, answer] : answers) {
    if (answer.device()) {
      items.emplace(ordinal, Boundary::Passed{boundary.parameters.size()});
      boundary.parameters.push_back({"rows", answer.dtype()});
    } else if (is_list(answer)) {
      Boundary::Listed listed{{answer.dtype(), {answer.shape().begin(), answer.shape().end()}}};
      for (const int64_t element : elements_of(answer)) {
        listed.elements.emplace_back(element);
        if (becomes_symbol(element))
          listed.elements.back() = boundary.sizes.emplace_back(formatted("s{}", boundary.sizes.size()));
      }
      items.emplace(ordinal, std::move(listed));
    } else {
      // A copy, since the answer may be an input that its owner will change.
      const formats::Array array{answer.dtype(), answer.shape(),
                                 SharedBytes::adopt(std::string(to_array(answer).bytes.view))};
      items.emplace(ordinal, constant_datum(array).tensors[0]);
    }
  }
  return items;
}

Segment::Segment(const Program& program, Boundary start, const std::map<int, Tensor>& answers, const Device& device,
                 const graph::Options& options, std::atomic<bool>& has_warned)
    : program_(program),
      has_warned_(has_warned),
      start_(std::move(start)),
      answers_(add_answers(start_, answers)),
      function_(
          device, all_parameters(start_), [this](std::span<const Value> arguments) { return trace_from(arguments); },
          options) {
  function_.on_compiled([this](const graph::Plan& plan) {
    const std::lock_guard lock(mutex_);
    endings_[&plan] = std::move(latest_);
  });
}

std::vector<Value> Segment::trace_from(std::span<const Value> arguments) {
  sym::Substitution sizes;
  for (size_t i = 0; i < start_.sizes.size(); ++i) sizes[start_.sizes[i]] = arguments.back().shape()[i + 1];
  std::vector<Value> given(arguments.begin(), arguments.end());
  Answers answers;
  for (const auto& [ordinal, item] : answers_)
    (ordinal < 0 ? given[~ordinal] : answers[ordinal]) = value_of(item, {}, arguments, sizes);
  std::map<Slot, Datum> variables;
  for (const Boundary::Variable& variable : start_.variables) {
    Datum& datum = variables[variable.slot] = Datum(variable.kind, {});
    datum.coded = variable.coded;
    for (const Boundary::Item& item : variable.items)
      datum.tensors.push_back(value_of(item, variable.coded, given, sizes));
  }
  Trace traced = trace(program_, start_.position, std::move(variables), answers, has_warned_);
  // A model that opens by testing an input, such as a sample rate, need not wait for the device to do that.
  const auto& question = traced.ending.question;
  const bool only_asks = question && !question->second.is_argument && traced.outputs.size() == 1;
  if (only_asks && start_.position == 0 && answers.empty()) {
    if (const auto argument = deciding_argument(traced.outputs[0])) traced = {restart_knowing(start_, *argument), {}};
  }
  latest_ = std::move(traced.ending);
  return std::move(traced.outputs);
}

const Ending& Segment::ending_of(const graph::Plan& plan) {
  const std::lock_guard lock(mutex_);
  return endings_.at(&plan);
}

bool Segment::stops_early() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(
      endings_, [&](const auto& entry) { return entry.second.next.position < program_.instructions.size(); });
}

}  // namespace treadle::onnx
