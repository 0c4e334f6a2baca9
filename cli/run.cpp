#include <cstdio>
#include <filesystem>

#include "fault_arguments.h"
#include "json.h"
#include "model_arguments.h"
#include "text.h"
#include "treadle/error.h"
#include "treadle/io.h"

namespace treadle::cli {
namespace {

struct RunOptions {
  ModelArguments model;
  FaultArguments faults;
  std::string output;
};

/// An output's name is the model's text, and must not choose a folder. Escaping '%' too keeps names distinct.
std::string file_name(const std::string& output) {
  std::string name;
  for (const unsigned char letter : output) {
    constexpr const char* digits = "0123456789ABCDEF";
    if (letter == '/' || letter == '\\' || letter == '%' || letter < ' ') {
      name += {'%', digits[letter / 16], digits[letter % 16]};
    } else {
      name += static_cast<char>(letter);
    }
  }
  return name;
}

/// Returns the file's path.
std::string save_output(const std::string& folder, const std::string& name, const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  const bool numpy_lacks_it = dtype == DType::bf16 || (dtype >= DType::f8e4m3fn && dtype <= DType::u2);
  const std::string path = folder + "/" + file_name(name) + (numpy_lacks_it ? ".pb" : ".npy");
  save_tensor(path, tensor);
  return path;
}

void create_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw FileError(path + ": cannot create the folder: " + error.message());
}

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
  if (!options.output.empty()) create_folder(options.output);

  std::vector<Json> rows;
  for (const std::string& name : names_in_order(model, outputs)) {
    const Tensor& tensor = outputs.at(name);
    const std::string path = options.output.empty() ? "" : save_output(options.output, name, tensor);
    rows.push_back(Json::object({{"name", name},
                                 {"dtype", to_string(tensor.dtype())},
                                 {"shape", Json::array({tensor.shape().begin(), tensor.shape().end()})},
                                 {"file", path}}));
    if (common.json) continue;
    std::printf("%s: %s%s%s\n", name.c_str(), describe(tensor).c_str(), path.empty() ? "" : " in ", path.c_str());
  }
  const std::string device = model.device().info().name;
  if (common.json) {
    Json::object({{"device", device}, {"outputs", Json::array(rows)}}).print();
  } else {
    std::fprintf(stderr, "ran on %s%s\n", device.c_str(),
                 options.output.empty() ? "; --output DIR keeps the values" : "");
  }
  return Exit::success;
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
