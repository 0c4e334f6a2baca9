#pragma once

#include "base/error.h"
#include "kernels/family_names.h"
#include "kernels/recipe.h"

namespace treadle::kernels {

/// One way of solving a `Problem`. Conditions are expressions in the problem's sizes, so that they can guard a plan.
template <class Problem>
struct Variant {
  std::string_view name;
  /// Where it gives the right answer.
  Condition (*applies)(const Problem&, const Capabilities&);
  /// Where it is the fastest of itself and the variants after it. Null means wherever it applies.
  Condition (*preferred)(const Problem&, const Capabilities&);
  /// What is worth trying, the heuristic's pick first. Ask the hints for `bucket`s of sizes. May be null.
  std::vector<Config> (*configurations)(const Problem&, const Capabilities&, sym::Hints&);
  void (*build)(Recipe&, const Problem&, const Config&);
};

/// Chooses among a family's variants, listed from the most specialised to the one that runs anywhere, and builds it.
template <class Problem>
void build_best(Recipe& recipe, std::string_view family, const Problem& problem,
                std::initializer_list<const Variant<Problem>*> variants, const runtime::ProblemKey& key = {}) {
  internal_check(is_family(family), "a family is missing from family_names");
  const Capabilities& capabilities = recipe.capabilities();
  std::vector<runtime::Offer> offers;
  for (const Variant<Problem>* variant : variants) {
    const Condition applies = variant->applies(problem, capabilities);
    const bool has_preference = variant->preferred != nullptr && !applies.never();
    offers.push_back({variant->name, applies, has_preference ? variant->preferred(problem, capabilities) : true});
  }
  const auto configurations = [&](size_t position) {
    const auto space = variants.begin()[position]->configurations;
    return space != nullptr ? space(problem, capabilities, recipe.hints()) : std::vector<Config>();
  };
  const Options& options = recipe.options();
  const runtime::Choice choice =
      choose(family, offers, configurations, options.variants, options.tuned.get(), key, recipe.hints());
  recipe.note(choice);
  variants.begin()[choice.position]->build(recipe, problem, choice.config);
}

}  // namespace treadle::kernels
