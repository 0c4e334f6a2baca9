#pragma once

#include <map>

#include "command.h"
#include "image_input.h"
#include "treadle/model.h"

namespace treadle::cli {

/// How models are compiled.
class CompileArguments {
 public:
  void declare(Arguments& arguments);
  ModelOptions options_for(const CommonOptions& common) const;

 private:
  std::string precision_ = "f32";
  std::string tuning_;
  std::map<std::string, std::string> variants_;
};

/// A model, and where its inputs come from.
class ModelArguments {
 public:
  /// A command that is about the plan and not the values draws missing inputs unasked.
  void declare(Arguments& arguments, bool needs_values);

  Model load(const CommonOptions& common) const;
  /// On the host.
  NamedTensors inputs_for(const Model& model) const;

 private:
  NamedTensors read_inputs(const Model& model) const;

  CompileArguments compile_;
  ImageArguments images_;
  std::string path_;
  std::vector<std::string> inputs_;
  std::map<std::string, int64_t> dimensions_;
  int64_t memory_limit_ = 0;
  bool random_ = false;
  bool needs_values_ = true;
};

}  // namespace treadle::cli
