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
};

/// Takes the forced variant, or else the first that applies and is preferred, or else the last that applies.
Choice choose(std::string_view family, std::span<const Offer> offers,
              FunctionRef<std::vector<Config>(size_t)> configurations, const ForcedVariants& forced, sym::Hints& hints);

}  // namespace treadle::runtime
