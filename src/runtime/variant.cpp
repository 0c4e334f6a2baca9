#include "runtime/variant.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "runtime/chooser.h"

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

}  // namespace

std::string describe(const Config& config) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : config) settings.push_back(formatted("{}={}", name, value));
  return join(settings, ",");
}

Choice choose(std::string_view family, std::span<const Offer> offers,
              FunctionRef<std::vector<Config>(size_t)> configurations, const ForcedVariants& forced,
              sym::Hints& hints) {
  if (const Chooser* chooser = ChooserScope::current()) return (*chooser)(family, offers, configurations, hints);
  Choice choice{.family = std::string(family)};
  std::vector<std::string_view> names;
  for (const Offer& offer : offers) {
    names.push_back(offer.name);
    (evaluate(offer.applies, hints.values()) ? choice.applicable : choice.inapplicable).emplace_back(offer.name);
  }

  std::optional<std::string_view> detail;
  if (const auto found = forced.find(choice.family); found != forced.end()) {
    const std::string_view request = found->second;
    const std::string_view name = request.substr(0, request.find_first_of("#:"));
    choice.position = std::ranges::find(names, name) - names.begin();
    require(choice.position < names.size(), "{} has no variant '{}'; choose from {}", family, name, join(names));
    if (hints.decide(offers[choice.position].applies)) detail = request.substr(name.size());
  }
  if (!detail) choice.position = by_heuristic(family, offers, hints);

  std::vector<Config> space = configurations(choice.position);
  if (space.empty()) space.emplace_back();
  choice.variant = names[choice.position];
  choice.config = forced_config(detail.value_or(""), space);
  choice.configurations = static_cast<int>(space.size());
  return choice;
}

}  // namespace treadle::runtime
