#include "fault_arguments.h"
#include "model_arguments.h"
#include "output_files.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

struct RunOptions {
  ModelArguments model;
  FaultArguments faults;
  std::string output;
};

/// A sequence's items are `NAME[0]` and so on, and an optional output may be absent.
std::vector<std::string> names_in_order(const Model& model, const NamedTensors& outputs) {
  std::vector<std::string> names;
  for (const TensorInfo& output : model.outputs()) {
    if (outputs.contains(output.name)) names.push_back(output.name);
    for (size_t index = 0; output.is_sequence; ++index) {
      const std::string item = output.name + "[" + std::to_string(index) + "]";
      if (!outputs.contains(item)) break;
      names.push_back(item);
    }
  }
  return names;
}

Exit run_model(const RunOptions& options, const CommonOptions& common) {
  if (options.faults.is_wanted() && !options.output.empty())
    throw InvalidArgument("--find-nan and --compare write no outputs; leave out --output");
  const Model model = options.model.load(common);
  const NamedTensors inputs = options.model.inputs_for(model);
  if (options.faults.is_wanted()) return options.faults.report(model, inputs, common);
  const NamedTensors outputs = model.run(inputs);
  model.device().synchronize();
  return report_outputs(outputs, names_in_order(model, outputs), options.output, model.device(), common.json);
}

}  // namespace

Action run(Arguments& arguments) {
  const auto options = std::make_shared<RunOptions>();
  options->model.declare(arguments, true);
  arguments.text("-o,--output", "DIR", options->output, "Write DIR/NAME.npy for each output");
  options->faults.declare(arguments);
  return [options](const CommonOptions& common) { return run_model(*options, common); };
}

}  // namespace treadle::cli
