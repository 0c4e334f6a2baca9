#include "runtime/tuning/choices.h"

#include <atomic>
#include <mutex>

#include "base/error.h"
#include "base/system.h"
#include "device/device.h"

namespace treadle::runtime {
namespace {

constexpr std::string_view bucket_sign = "<=";

std::string without_buckets(std::string name) {
  for (size_t at = 0; (at = name.find(bucket_sign, at)) != std::string::npos;) {
    at += bucket_sign.size();
    name.erase(at, name.find(' ', at) - at);
  }
  return name;
}

struct UserTuning {
  std::mutex mutex;
  std::optional<TuningTable> table;
  std::map<std::string, std::shared_ptr<const TunedChoices>> by_device;
  std::atomic<int> generation = 0;
};

UserTuning& user_tuning() {
  static UserTuning tuning;
  return tuning;
}

TuningTable table_from_environment() {
  const auto path = environment("TREADLE_TUNING");
  return path ? with_context("TREADLE_TUNING", [&] { return read_tuning(*path); }) : TuningTable();
}

}  // namespace

std::string tuning_name(const device::Device& device) {
  const device::Description& description = device.description();
  return formatted("{}, {}, {} units", description.name.substr(0, description.name.find(':')), description.product,
                   device.capabilities().compute_units);
}

std::string problem_name(std::string_view family, const ProblemKey& key, sym::Hints& hints) {
  std::string name = formatted("{} {}", family, key.kind);
  for (const auto& [label, size] : key.sizes)
    name += formatted(" {}{}{}", label, size.constant() ? "=" : bucket_sign, hints.bucket(size));
  return name;
}

void TunedChoices::add(const std::string& problem, Pick pick) {
  std::vector<Pick>& picks = picks_[problem];
  picks.insert(picks.begin(), std::move(pick));
  any_bucket_.insert(without_buckets(problem));
}

void TunedChoices::add(const TuningTable& table, const std::string& device, ChoiceSource source) {
  const auto problems = table.find(device);
  if (problems == table.end()) return;
  for (const auto& [problem, entry] : problems->second) add(problem, {entry.choice, source});
}

std::span<const TunedChoices::Pick> TunedChoices::find(const std::string& problem) const {
  const auto found = picks_.find(problem);
  return found != picks_.end() ? std::span(found->second) : std::span<const Pick>();
}

std::span<const TunedChoices::Pick> TunedChoices::find(std::string_view family, const ProblemKey& key,
                                                       sym::Hints& hints) const {
  sym::Hints unguarded(hints.values());
  if (picks_.empty() || !any_bucket_.contains(without_buckets(problem_name(family, key, unguarded)))) return {};
  return find(problem_name(family, key, hints));
}

TunedChoices shipped_choices(const device::Device& device) {
  static const TuningTable table = parse_tuning(shipped_tuning);
  TunedChoices choices;
  choices.add(table, tuning_name(device), ChoiceSource::shipped);
  return choices;
}

std::shared_ptr<const TunedChoices> choices_in_use(const device::Device& device) {
  UserTuning& user = user_tuning();
  const std::lock_guard lock(user.mutex);
  if (!user.table) user.table = table_from_environment();
  const std::string name = tuning_name(device);
  std::shared_ptr<const TunedChoices>& choices = user.by_device[name];
  if (choices) return choices;
  TunedChoices made = shipped_choices(device);
  made.add(*user.table, name, ChoiceSource::tuned);
  return choices = std::make_shared<const TunedChoices>(std::move(made));
}

void use_table(TuningTable table) {
  UserTuning& user = user_tuning();
  const std::lock_guard lock(user.mutex);
  if (user.table == table) return;
  user.table = std::move(table);
  user.by_device.clear();
  ++user.generation;
}

int tuning_generation() { return user_tuning().generation; }

}  // namespace treadle::runtime
