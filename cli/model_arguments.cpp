#include "model_arguments.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "random_input.h"
#include "text.h"
#include "treadle/error.h"
#include "treadle/io.h"
#include "treadle/tuning.h"

namespace treadle::cli {
namespace {

std::vector<std::string> required_inputs(const Model& model) {
  std::vector<std::string> names;
  for (const TensorInfo& input : model.inputs()) {
    if (input.required) names.push_back(input.name);
  }
  return names;
}

/// `argument` is NAME=FILE, a .npz of named arrays, or the file of the model's only input.
NamedTensors read_argument(const std::string& argument, const Model& model, const ImageArguments& images) {
  const auto read = [&](const TensorInfo& input, const std::string& path) -> NamedTensors {
    return {{input.name, ImageArguments::is_image(path) ? images.read(path, input) : load_tensor(path)}};
  };
  std::vector<std::string> names;
  // Names and paths may both hold '='.
  for (const TensorInfo& input : model.inputs()) {
    if (argument.starts_with(input.name + "=")) return read(input, argument.substr(input.name.size() + 1));
    if (const size_t end = argument.find("]=", input.name.size());
        input.is_sequence && argument.starts_with(input.name + "[") && end != std::string::npos)
      return {{argument.substr(0, end + 1), load_tensor(argument.substr(end + 2))}};
    names.push_back(input.is_sequence ? input.name + "[0]" : input.name);
  }
  std::error_code ignored;
  if (const size_t equals = argument.find('=');
      equals < argument.find('/') && !std::filesystem::exists(argument, ignored)) {
    throw InvalidArgument("the model has no input '" + argument.substr(0, equals) + "'; it has " + join(names));
  }
  if (extension_of(argument) == "npz") {
    NamedTensors arrays = load_tensors(argument);
    // NumPy gives this name to an array that was saved without one.
    const bool is_unnamed = arrays.size() == 1 && arrays.contains("arr_0") && std::ranges::count(names, "arr_0") == 0;
    if (!is_unnamed) return arrays;
  }
  if (required_inputs(model).size() == 1)
    return read(*std::ranges::find(model.inputs(), true, &TensorInfo::required), argument);
  throw InvalidArgument("which input is " + argument + "? Write NAME=FILE, with one of " + join(names));
}

/// Adds the sizes that the given inputs have for the model's named dimensions.
void note_sizes(const Model& model, const NamedTensors& given, std::map<std::string, int64_t>& sizes) {
  for (const TensorInfo& input : model.inputs()) {
    const auto tensor = given.find(input.name);
    if (tensor == given.end() || !input.shape || input.shape->size() != tensor->second.shape().size()) continue;
    for (size_t axis = 0; axis < input.shape->size(); ++axis) {
      const std::string& name = (*input.shape)[axis].name;
      if (!name.empty()) sizes.emplace(name, tensor->second.shape()[axis]);
    }
  }
}

}  // namespace

void CompileArguments::declare(Arguments& arguments) {
  arguments.choice("--precision", {"f32", "tf32", "f16"}, precision_, "Of the operands of float32 products");
  arguments.text("--tuning", "FILE", tuning_, "A tuning file to use; by default TREADLE_TUNING");
  const auto force = [this](const std::string& text) {
    const auto [family, variant] = split_assignment(text);
    variants_[family] = variant;
  };
  arguments.each("--variant", "FAMILY=NAME", force, "Force a kernel variant wherever it applies");
}

ModelOptions CompileArguments::options_for(const CommonOptions& common) const {
  if (!tuning_.empty()) Tuning::load(tuning_).use();
  return {.device = Device(common.device),
          .precision = precision_ == "f16"    ? Precision::f16
                       : precision_ == "tf32" ? Precision::tf32
                                              : Precision::f32,
          .variants = variants_};
}

void ModelArguments::declare(Arguments& arguments, bool needs_values) {
  needs_values_ = needs_values;
  const auto add_input = [this](const std::string& text) { inputs_.push_back(text); };
  const auto fix_dimension = [this](const std::string& text) {
    const auto [name, size] = split_assignment(text);
    dimensions_[name] = parse_size(size);
  };
  const auto limit_memory = [this](const std::string& text) { memory_limit_ = parse_bytes(text); };
  arguments.text("model", "FILE", path_, "An ONNX model, or hf://OWNER/NAME/FILE for one on Hugging Face's Hub");
  arguments.each("-i,--input", "[NAME=]FILE", add_input, "A .npy, .pb, PNG or JPEG file, or a .npz of named inputs");
  arguments.flag("--random", random_, "Draw the inputs that are not given");
  arguments.each("--dim", "NAME=SIZE", fix_dimension, "Fix a named dimension");
  arguments.each("--memory-limit", "SIZE", limit_memory, "The most device memory for the model, such as 2GiB");
  compile_.declare(arguments);
  images_.declare(arguments);
}

Model ModelArguments::load(const CommonOptions& common) const {
  ModelOptions options = compile_.options_for(common);
  options.dimensions = dimensions_;
  options.memory_limit = memory_limit_;
  options.on_download = progress_bar();
  return Model::load(path_, options);
}

NamedTensors ModelArguments::read_inputs(const Model& model) const {
  NamedTensors tensors;
  for (const std::string& argument : inputs_) {
    NamedTensors read = read_argument(argument, model, images_);
    tensors.merge(read);
    if (!read.empty()) throw InvalidArgument("the input '" + read.begin()->first + "' is given twice");
  }
  return tensors;
}

NamedTensors ModelArguments::inputs_for(const Model& model) const {
  NamedTensors tensors = read_inputs(model);
  std::vector<std::string> missing = required_inputs(model);
  std::erase_if(missing,
                [&](const std::string& name) { return tensors.contains(name) || tensors.contains(name + "[0]"); });
  if (!missing.empty() && needs_values_ && !random_) {
    throw InvalidArgument("no value for " + join(missing) + "; pass --input NAME=FILE, or --random");
  }

  std::map<std::string, int64_t> sizes = dimensions_;
  note_sizes(model, tensors, sizes);
  for (const TensorInfo& input : model.inputs()) {
    if (std::ranges::count(missing, input.name) == 0) continue;
    const std::string name = input.is_sequence ? input.name + "[0]" : input.name;
    const Tensor& drawn = tensors.emplace(name, random_input(input, sizes)).first->second;
    std::fprintf(stderr, "%s is random %s\n", name.c_str(), describe(drawn).c_str());
  }
  return tensors;
}

}  // namespace treadle::cli
