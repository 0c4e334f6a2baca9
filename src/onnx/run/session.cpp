#include "onnx/run/session.h"

#include "base/error.h"
#include "base/log.h"
#include "onnx/strings.h"
#include "onnx/tensors.h"
#include "runtime/array.h"
#include "treadle/cancel.h"

namespace treadle::onnx {
namespace {

/// Data that becomes a constant makes a segment for each value, so their number needs a bound.
constexpr size_t most_segments = 1024;

using Rows = std::map<Slot, std::vector<Tensor>>;

Tensor stack(const std::vector<Tensor>& rows, const Device& device) {
  Integers shape = rows[0].shape();
  shape.insert(shape.begin(), std::ssize(rows));
  Tensor stacked = Tensor::empty(rows[0].dtype(), shape, device);
  std::vector<runtime::Buffer> buffers{stacked.array().buffer};
  std::vector<device::Command> copies;
  const int64_t bytes = rows[0].bytes();
  for (const Tensor& row : rows) {
    require(row.dtype() == rows[0].dtype() && row.shape() == rows[0].shape(),
            "a loop's scan output changes from {} {} to {} {}", rows[0].dtype(), rows[0].shape(), row.dtype(),
            row.shape());
    buffers.push_back(row.to(device).array().buffer);
    copies.emplace_back(device::Copy{.from = buffers.back().view.slice(0, bytes),
                                     .to = buffers[0].view.slice(std::ssize(copies) * bytes, bytes)});
  }
  if (bytes > 0) device.context()->submit(copies, buffers);
  return stacked;
}

/// The tensors of a segment that has just run.
struct Outcome {
  std::span<const Tensor> arguments;
  std::vector<Tensor> outputs;
  const sym::Bindings& sizes;

  Tensor operator[](const Ending::Source& source) const {
    const Tensor& tensor = source.is_argument ? arguments[source.position] : outputs[source.position];
    if (!source.stands_for) return tensor;
    return reinterpret(tensor, source.stands_for->dtype, sym::evaluate(source.stands_for->shape, sizes));
  }
};

std::map<int, Tensor> results_of(const Ending::Work& work, const Outcome& outcome, const Device& device) {
  require<Unsupported>(!device.context()->is_capturing(), "{} runs on the host, so a run cannot be recorded",
                       *work.label);
  std::vector<Tensor> operands;
  for (const Ending::Source& source : work.operands) operands.push_back(outcome[source]);
  std::map<int, Tensor> results;
  for (const Tensor& result : with_context(*work.label, [&] { return work.function(operands); }))
    results.emplace(results.size(), result.to(device));
  return results;
}

void advance(Progress& progress, Rows& rows, const Ending& ending, const Outcome& outcome, const Device& device) {
  progress.arguments.clear();
  for (const Ending::Source& source : ending.arguments) progress.arguments.push_back(outcome[source]);
  progress.sizes = sym::evaluate(ending.sizes, outcome.sizes);
  for (const auto& [slot, source] : ending.rows) rows[slot].push_back(outcome[source]);
  // An answer holds for as long as the run stays at the instruction, or the arguments, that it was about.
  std::erase_if(progress.answers, [&](const auto& answer) {
    return !ending.keeps_answers || (answer.first < 0) != (ending.question->first < 0);
  });
  if (ending.rows_to_stack) progress.answers.emplace(0, stack(rows.extract(*ending.rows_to_stack).mapped(), device));
  if (ending.host_work) progress.answers = results_of(*ending.host_work, outcome, device);
  if (!ending.question) return;
  const Tensor asked = outcome[ending.question->second];
  require<Unsupported>(!asked.device() || !device.context()->is_capturing(),
                       "this model reads its own results on the host, so a run cannot be recorded");
  progress.answers.emplace(ending.question->first, asked.to_host());
}

std::vector<Data> outputs_of(const Ending& ending, const Outcome& outcome) {
  std::vector<Data> outputs;
  for (const Boundary::Variable& variable : ending.next.variables) {
    Data& output = outputs.emplace_back(Data{variable.kind});
    for (const Boundary::Item& item : variable.items)
      output.tensors.push_back(outcome[ending.arguments[std::get<Boundary::Passed>(item).parameter]]);
    if (variable.coded == DType::string)
      output.tensors = {to_tensor(unpack_strings({to_array(output.tensors[0]), to_array(output.tensors[1])}))};
  }
  return outputs;
}

}  // namespace

Session::Session(Document document, Device device, FixedDimensions fixed, graph::Options options)
    : document_(std::move(document)),
      program_(make_program(document_)),
      device_(std::move(device)),
      fixed_(std::move(fixed)),
      options_(std::move(options)) {
  check_declarations(document_.graph, fixed_);
}

bool Session::is_required(size_t position) const {
  return !document_.graph.inputs[position].type.is_optional && !program_.variables[program_.inputs[position]].constant;
}

std::shared_ptr<Segment> Session::entry_segment(std::span<const Data> inputs) {
  const Digest key = check_inputs(document_.graph, program_, inputs);
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  if (entries_.size() == most_segments) entries_.clear();
  return entries_[key] = std::make_shared<Segment>(program_, entry_boundary(document_.graph, program_, inputs, fixed_),
                                                   std::map<int, Tensor>(), device_, options_, has_warned_);
}

std::shared_ptr<Segment> Session::segment_after(const Ending& ending, const std::map<int, Tensor>& answers) {
  const Digest key = digest_of(answers).add(ending.digest);
  const std::lock_guard lock(mutex_);
  if (const auto found = continuations_.find(key); found != continuations_.end()) return found->second;
  if (continuations_.size() == most_segments) continuations_.clear();
  return continuations_[key] =
             std::make_shared<Segment>(program_, ending.next, answers, device_, options_, has_warned_);
}

std::vector<Data> Session::walk(std::span<const Data> inputs, const Visitor* visitor) {
  std::shared_ptr<Segment> segment = entry_segment(inputs);
  Progress progress{entry_arguments(program_, inputs, device_)};
  for (Rows rows;;) {
    CancellationScope::check();
    const std::vector<Tensor> arguments = all_arguments(progress);
    graph::Function& function = segment->function();
    const auto sized = function.plan_for_arguments(arguments);
    const Ending& ending = segment->ending_of(*sized->plan);
    const bool is_last = ending.next.position == program_.instructions.size();
    if (visitor != nullptr) (*visitor)(function, arguments, *sized->plan, ending);
    if (visitor != nullptr && is_last) return {};
    const Outcome outcome{
        arguments, sized->output_shapes.empty() ? std::vector<Tensor>() : function.run(sized, arguments), sized->sizes};
    if (is_last) return outputs_of(ending, outcome);
    advance(progress, rows, ending, outcome, device_);
    segment = segment_after(ending, progress.answers);
  }
}

std::vector<Data> Session::run(std::span<const Data> inputs) { return walk(inputs, nullptr); }

void Session::visit(std::span<const Data> inputs, Visitor visitor) { walk(inputs, &visitor); }

void Session::prepare(const graph::Ranges& ranges) {
  // Only the types of these stand-ins matter.
  std::vector<Data> inputs(program_.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_required(i)) continue;
    const ValueInfo& input = document_.graph.inputs[i];
    require<Unsupported>(!input.type.is_sequence && bit_width(*input.type.dtype) >= 8,
                         "cannot prepare for input '{}', a sequence, strings or a packed tensor", input.name);
    inputs[i] = {Datum::Kind::tensor, {Tensor::borrow(*input.type.dtype, {0}, nullptr, nullptr)}};
  }
  const std::shared_ptr<Segment> segment = entry_segment(inputs);
  segment->function().prepare(ranges);
  if (segment->stops_early()) {
    warn(
        "the model has long loops, or shapes or branches that depend on data; what follows them compiles when first "
        "run");
  }
}

}  // namespace treadle::onnx
