#include <cstdio>

#include "model_arguments.h"
#include "steps.h"

namespace treadle::cli {

Action inspect(Arguments& arguments) {
  const auto source = std::make_shared<ModelArguments>();
  source->declare(arguments, false);
  return [source](const CommonOptions& common) {
    const Model model = source->load(common);
    const NamedTensors inputs = source->inputs_for(model);
    const std::string plan = model.inspect(inputs);
    if (common.json) {
      const Json steps = to_json(model.steps(inputs), false);
      Json::object({{"device", model.device().info().name}, {"steps", steps}, {"plan", plan}}).print();
    } else {
      std::fputs(plan.c_str(), stdout);
    }
    return Exit::success;
  };
}

}  // namespace treadle::cli
