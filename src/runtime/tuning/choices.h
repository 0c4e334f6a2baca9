#pragma once

#include <memory>

#include "runtime/tuning/table.h"
#include "runtime/variant.h"

namespace treadle::device {
class Device;
}

namespace treadle::runtime {

/// What tuning tables call a device: its back end, its product and its compute units.
std::string tuning_name(const device::Device& device);

/// The problem's name in tuning tables. A size that varies appears as its bucket, which `hints` then guards.
std::string problem_name(std::string_view family, const ProblemKey& key, sym::Hints& hints);

/// The measured choices for one device, from tables in order of precedence.
class TunedChoices {
 public:
  struct Pick {
    std::string candidate;
    ChoiceSource source;
  };

  /// Each takes precedence over those that were added before it.
  void add(const std::string& problem, Pick pick);
  void add(const TuningTable& table, const std::string& device, ChoiceSource source);

  /// In order of precedence.
  std::span<const Pick> find(const std::string& problem) const;
  /// Leaves `hints` alone unless some bucket of this problem was tuned, so that tuning splits no other plans.
  std::span<const Pick> find(std::string_view family, const ProblemKey& key, sym::Hints& hints) const;

  bool lists_candidates = false;  ///< Whether to fill in `Choice::candidates`.

 private:
  std::map<std::string, std::vector<Pick>> picks_;
  std::set<std::string> any_bucket_;  ///< The problems' names without their buckets.
};

TunedChoices shipped_choices(const device::Device& device);

/// The user's choices over the shipped ones. Until `use_table` is called, the user's are those in TREADLE_TUNING.
std::shared_ptr<const TunedChoices> choices_in_use(const device::Device& device);
void use_table(TuningTable table);
/// Changes with each `use_table`. Plans from an earlier generation must be made again.
int tuning_generation();

}  // namespace treadle::runtime
