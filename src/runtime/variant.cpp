#include "runtime/variant.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "runtime/chooser.h"
#include "runtime/tuning/choices.h"

namespace treadle::runtime {
namespace {

int parse_number(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size(), "expected a number in a forced variant, got '{}'",
          text);
  return value;
}

/// `detail` is what follows the variant's name.
Config forced_config(std::string_view detail, const std::vector<Config>& space) {
  // Problems differ in how many configurations they have, and one choice may be forced on a whole model.
  if (detail.starts_with('#')) return space[static_cast<size_t>(parse_number(detail.substr(1))) % space.size()];
  Config config = space.front();
  while (!detail.empty()) {
    detail.remove_prefix(1);
    const std::string_view setting = detail.substr(0, detail.find(','));
    detail.remove_prefix(setting.size());
    const size_t equals = setting.find('=');
    const auto entry = config.find(setting.substr(0, equals));
    require(entry != config.end() && equals != std::string_view::npos, "cannot set '{}' in a variant that has {}",
            setting, describe(config));
    entry->second = parse_number(setting.substr(equals + 1));
  }
  return config;
}

size_t by_heuristic(std::string_view family, std::span<const Offer> offers, sym::Hints& hints) {
  for (size_t i = 0; i < offers.size(); ++i) {
    if (hints.decide(offers[i].applies && offers[i].preferred)) return i;
  }
  for (size_t i = offers.size(); i-- > 0;) {
    if (hints.decide(offers[i].applies)) return i;
  }
  fail<Unsupported>("no {} kernel serves this problem on this device", family);
}

using Spaces = FunctionRef<std::vector<Config>(size_t)>;

std::vector<Config> space_of(Spaces configurations, size_t position) {
  std::vector<Config> space = configurations(position);
  if (space.empty()) space.emplace_back();
  return space;
}

std::string candidate_name(std::string_view variant, const Config& config) {
  return config.empty() ? std::string(variant) : formatted("{}:{}", variant, describe(config));
}

/// Sets the choice's position and source, and gives the `#N` of its configuration. A table may be old or edited, so
/// only what a variant itself offers is taken from it.
std::optional<std::string> by_tuning(std::span<const TunedChoices::Pick> picks, std::span<const Offer> offers,
                                     Spaces configurations, sym::Hints& hints, Choice& choice) {
  for (const auto& [candidate, source] : picks) {
    const std::string_view name = std::string_view(candidate).substr(0, candidate.find(':'));
    const size_t position = std::ranges::find(offers, name, &Offer::name) - offers.begin();
    if (position == offers.size() || !hints.decide(offers[position].applies)) continue;
    const std::vector<Config> space = space_of(configurations, position);
    for (size_t i = 0; i < space.size(); ++i) {
      if (candidate_name(name, space[i]) != candidate) continue;
      choice.position = position;
      choice.source = source;
      return formatted("#{}", i);
    }
  }
  return std::nullopt;
}

/// After the choice itself come every variant's first configuration, every variant's second, and so on.
std::vector<std::string> list_candidates(const Choice& choice, std::span<const Offer> offers, Spaces configurations,
                                         sym::Hints& hints) {
  std::multimap<size_t, std::string> by_rank;
  for (size_t position = 0; position < offers.size(); ++position) {
    if (!hints.decide(offers[position].applies)) continue;
    size_t rank = 0;
    for (const Config& config : space_of(configurations, position))
      by_rank.emplace(rank++, candidate_name(offers[position].name, config));
  }
  std::vector<std::string> candidates{candidate_name(choice.variant, choice.config)};
  for (const auto& [rank, name] : by_rank) {
    if (std::ranges::count(candidates, name) == 0) candidates.push_back(name);
  }
  return candidates;
}

}  // namespace

std::string to_string(ChoiceSource source) {
  constexpr std::array names{"heuristic", "shipped", "tuned", "forced"};
  return names.at(static_cast<size_t>(source));
}

std::string describe(const Config& config) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : config) settings.push_back(formatted("{}={}", name, value));
  return join(settings, ",");
}

Choice choose(std::string_view family, std::span<const Offer> offers,
              FunctionRef<std::vector<Config>(size_t)> configurations, const ForcedVariants& forced,
              const TunedChoices* tuned, const ProblemKey& key, sym::Hints& hints) {
  if (const Chooser* chooser = ChooserScope::current()) return (*chooser)(family, offers, configurations, hints);
  Choice choice{.family = std::string(family)};
  std::vector<std::string_view> names;
  for (const Offer& offer : offers) {
    names.push_back(offer.name);
    (evaluate(offer.applies, hints.values()) ? choice.applicable : choice.inapplicable).emplace_back(offer.name);
  }

  std::optional<std::string> detail;
  if (const auto found = forced.find(choice.family); found != forced.end()) {
    const std::string_view request = found->second;
    const std::string_view name = request.substr(0, request.find_first_of("#:"));
    choice.position = std::ranges::find(names, name) - names.begin();
    require(choice.position < names.size(), "{} has no variant '{}'; choose from {}", family, name, join(names));
    if (hints.decide(offers[choice.position].applies)) detail = request.substr(name.size());
  }
  if (detail) choice.source = ChoiceSource::forced;
  const bool is_tunable = !detail && tuned != nullptr && !key.kind.empty();
  if (is_tunable) detail = by_tuning(tuned->find(family, key, hints), offers, configurations, hints, choice);
  if (!detail) choice.position = by_heuristic(family, offers, hints);

  const std::vector<Config> space = space_of(configurations, choice.position);
  choice.variant = names[choice.position];
  choice.config = forced_config(detail.value_or(""), space);
  choice.configurations = static_cast<int>(space.size());
  if (is_tunable && tuned->lists_candidates) {
    choice.problem = problem_name(family, key, hints);
    choice.candidates = list_candidates(choice, offers, configurations, hints);
  }
  return choice;
}

}  // namespace treadle::runtime
