#include "steps.h"

#include "text.h"

namespace treadle::cli {
namespace {

Json to_json(const KernelChoice& choice) {
  return Json::object({{"family", choice.family},
                       {"variant", choice.variant},
                       {"configuration", choice.configuration},
                       {"configurations", int64_t{choice.configurations}},
                       {"applicable", Json::array({choice.applicable.begin(), choice.applicable.end()})},
                       {"source", choice.source}});
}

}  // namespace

Json to_json(const std::vector<PlanStep>& steps, bool timed) {
  std::vector<Json> rows;
  for (const PlanStep& step : steps) {
    std::vector<Json> choices;
    for (const KernelChoice& choice : step.choices) choices.push_back(to_json(choice));
    std::vector<std::pair<std::string, Json>> members{{"operations", step.operations},
                                                      {"results", step.results},
                                                      {"nodes", Json::array({step.nodes.begin(), step.nodes.end()})},
                                                      {"choices", Json::array(choices)},
                                                      {"launches", int64_t{step.launches}}};
    if (timed) members.emplace_back("microseconds", step.seconds * 1e6);
    rows.push_back(Json::object(members));
  }
  return Json::array(rows);
}

std::string describe_variants(const PlanStep& step) {
  std::vector<std::string> names;
  for (const KernelChoice& choice : step.choices) {
    names.push_back(choice.family + "=" + choice.variant + (choice.configuration.empty() ? "" : ":") +
                    choice.configuration);
  }
  return join(names);
}

}  // namespace treadle::cli
