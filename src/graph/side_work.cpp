#include "graph/side_work.h"

#include <ranges>

#include "graph/primitives/products.h"

namespace treadle::graph {

void postpone_side_work(Fusion& fusion) {
  const auto is_product = [&](int step) { return fusion.steps[step].anchor->as<Matmul>() != nullptr; };
  std::vector<bool> leads_to_product(fusion.steps.size());
  for (const int step : std::views::reverse(fusion.schedule)) {
    if (!is_product(step) && !leads_to_product[step]) continue;
    for (const Node* node : fusion.steps[step].loaded) {
      if (fusion[*node].step >= 0) leads_to_product[fusion[*node].step] = true;
    }
  }
  const auto is_side_product = [&](int step) {
    return is_product(step) && !leads_to_product[step] && fusion.steps[step].anchor->stage > 0;
  };

  std::vector<int> schedule;
  std::vector<int> postponed;
  bool has_begun = false;
  for (const int step : fusion.schedule) {
    (has_begun && !is_product(step) && !leads_to_product[step] ? postponed : schedule).push_back(step);
    if (!is_side_product(step)) continue;
    has_begun = true;
    schedule.insert(schedule.end(), postponed.begin(), postponed.end());
    postponed.clear();
  }
  schedule.insert(schedule.end(), postponed.begin(), postponed.end());
  fusion.schedule = std::move(schedule);
}

}  // namespace treadle::graph
