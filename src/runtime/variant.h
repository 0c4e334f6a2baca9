#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "ir/capabilities.h"
#include "symbolic/hints.h"
#include "treadle/function_ref.h"

namespace treadle::runtime {

/// A variant's tunable numbers, by name.
using Config = std::map<std::string, int, std::less<>>;

std::string describe(const Config& config);

/// By family: `VARIANT`, `VARIANT#N` for its Nth configuration, or `VARIANT:KEY=VALUE,...` to change the heuristic's.
/// A forced variant is used wherever it applies.
using ForcedVariants = std::map<std::string, std::string>;

/// What tells a family's problems apart in tuning tables.
struct ProblemKey {
  std::string kind;  ///< Types, layouts and options. A problem with none is not tuned.
  std::vector<std::pair<std::string, sym::Expr>> sizes;
};

class TunedChoices;

enum class ChoiceSource : uint8_t { heuristic, shipped, tuned, forced };

std::string to_string(ChoiceSource source);

/// What a variant says about one problem.
struct Offer {
  std::string_view name;
  sym::Condition applies;
  sym::Condition preferred;
};

struct Choice {
  std::string family;
  std::string variant;
  Config config;
  int configurations = 0;               ///< How many the variant has for this problem.
  std::vector<std::string> applicable;  ///< Every variant that could have been forced.
  std::vector<std::string> inapplicable;
  size_t position = 0;  ///< Of the variant in its family.
  ChoiceSource source = ChoiceSource::heuristic;

  /// For the tuner alone: the problem's name, and each `VARIANT:KEY=VALUE,...` that serves it, this one first.
  std::string problem;
  std::vector<std::string> candidates;
};

/// Takes the forced variant, or else a tuned one that is still on offer. The heuristic then takes the first that
/// applies and is preferred, or else the last that applies. `tuned` may be null.
Choice choose(std::string_view family, std::span<const Offer> offers,
              FunctionRef<std::vector<Config>(size_t)> configurations, const ForcedVariants& forced,
              const TunedChoices* tuned, const ProblemKey& key, sym::Hints& hints);

}  // namespace treadle::runtime
