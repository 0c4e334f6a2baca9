#pragma once

#include "kernels/recurrent/exchange.h"
#include "kernels/recurrent/fragment_product.h"
#include "kernels/recurrent/team_product.h"

// Schedules that run the whole time loop in one launch, with the weights held on chip.
namespace treadle::kernels {

/// The workgroups that share a tile's weights among them.
enum class Reach : uint8_t { workgroup, cluster, grid };
enum class Multiplier : uint8_t { teams, fragments };

struct ResidentSchedule {
  Reach reach = Reach::workgroup;
  Multiplier multiplier = Multiplier::teams;
  int invocations = 0;
  ExchangeShape exchange;
  TeamShape team;
  FragmentShape fragments;
};

/// Nothing, if `config` does not fit the device.
std::optional<ResidentSchedule> resident_schedule(const RecurrentProblem& problem, const Capabilities& capabilities,
                                                  Reach reach, Multiplier multiplier, const Config& config);

}  // namespace treadle::kernels
