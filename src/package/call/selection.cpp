#include "package/call/selection.h"

#include <algorithm>

#include "base/error.h"
#include "jinja/strings.h"

namespace treadle::package {
namespace {

using Status = VariantVerdict::Status;

/// The condition, and the derived numbers, strings and booleans in it.
std::string describe_condition(const Formula& condition, const Environment& environment) {
  const std::string text = jinja::excerpt(condition.text(), 240);
  std::vector<std::string> values;
  for (const std::string& name : condition.variables()) {
    const jinja::Value* value = environment.find(name);
    if (value != nullptr && name != text && values.size() < 8 &&
        (value->is_number() || value->is_boolean() || value->is_string()))
      values.push_back(formatted("{} is {}", name, value->describe()));
  }
  return values.empty() ? formatted("`{}`", text) : formatted("`{}` ({})", text, join(values));
}

std::optional<std::string> find_failed_condition(const std::vector<Formula>& conditions, Environment& environment) {
  for (const Formula& condition : conditions) {
    try {
      const jinja::Value value = environment.evaluate(condition);
      if (value.is_boolean() && value.boolean()) continue;
      return formatted("{} is {}{}", describe_condition(condition, environment), value.describe(),
                       value.is_boolean() ? "" : ", not true");
    } catch (const InvalidArgument& error) {
      return error.what();
    }
  }
  return std::nullopt;
}

VariantVerdict judge(const Variant& variant, Call& call, const std::optional<std::string>& common_failure,
                     const std::set<std::string>& eligible) {
  const auto verdict = [&](Status status, std::string reason) {
    return VariantVerdict{variant.id, variant.priority, status, std::move(reason)};
  };
  if (const auto unmet = variant.requirements.find_unmet(call.device())) return verdict(Status::rejected, *unmet);
  if (const auto failure = common_failure ? common_failure : find_failed_condition(variant.when, call.environment()))
    return verdict(Status::rejected, *failure);
  for (const std::string& other : variant.superseded_by) {
    if (eligible.contains(other)) return verdict(Status::rejected, "it is superseded by " + other);
  }
  VariantVerdict result = verdict(Status::eligible, "");
  for (const Formula& condition : variant.demote_when) {
    try {
      const jinja::Value value = call.environment().evaluate(condition);
      if (value.is_boolean() && value.boolean() && result.status != Status::demoted)
        result =
            verdict(Status::demoted, describe_condition(condition, call.environment()) + " makes it a last resort");
    } catch (const InvalidArgument& error) {
      return verdict(Status::rejected, error.what());
    }
  }
  return result;
}

void mark_choice(std::vector<VariantVerdict>& verdicts, const std::string& named) {
  auto choice = std::ranges::find(verdicts, Status::eligible, &VariantVerdict::status);
  if (choice == verdicts.end()) choice = std::ranges::find(verdicts, Status::demoted, &VariantVerdict::status);
  if (!named.empty()) choice = std::ranges::find(verdicts, named, &VariantVerdict::variant);
  if (choice == verdicts.end() || choice->status == Status::rejected) return;
  choice->reason = !named.empty()                      ? "the call names it"
                   : choice->status == Status::demoted ? choice->reason + ", but nothing else is eligible"
                                                       : "it is the first whose conditions hold";
  choice->status = Status::chosen;
  for (VariantVerdict& verdict : verdicts) {
    if (verdict.status == Status::eligible)
      verdict.reason = formatted(named.empty() ? "{} ranks higher" : "the call names {}", choice->variant);
  }
}

}  // namespace

std::vector<VariantVerdict> judge_variants(Call& call) {
  const Manifest& manifest = call.manifest();
  const std::string& named = call.request().variant;
  if (!named.empty() && std::ranges::count(manifest.variants, named, &Variant::id) == 0) {
    std::vector<std::string> ids;
    for (const Variant& variant : manifest.variants) ids.push_back(variant.id);
    fail("there is no variant '{}', only {}", jinja::excerpt(named), ids);
  }
  auto common_failure = manifest.requirements.find_unmet(call.device());
  if (!common_failure) common_failure = find_failed_condition(manifest.when, call.environment());
  std::vector<VariantVerdict> verdicts;
  std::set<std::string> eligible;
  for (const Variant* variant : manifest.ranked_variants()) {
    if (verdicts.emplace_back(judge(*variant, call, common_failure, eligible)).status == Status::eligible)
      eligible.insert(variant->id);
  }
  mark_choice(verdicts, named);
  return verdicts;
}

std::vector<std::string> eligible_variants(const Manifest& manifest, const Request& request,
                                           const WebGpuProfile& device) {
  Call call(manifest, request, device);
  std::vector<std::string> ids;
  for (const VariantVerdict& verdict : judge_variants(call)) {
    if (verdict.status != VariantVerdict::Status::rejected) ids.push_back(verdict.variant);
  }
  return ids;
}

const Variant& choose_variant(Call& call) {
  const std::vector<VariantVerdict> verdicts = judge_variants(call);
  std::string reasons;
  for (const VariantVerdict& verdict : verdicts) {
    if (verdict.status == Status::chosen)
      return *std::ranges::find(call.manifest().variants, verdict.variant, &Variant::id);
    require(verdict.variant != call.request().variant, "the variant {} is not eligible: {}", verdict.variant,
            verdict.reason);
    reasons += formatted("\n  {}: {}", verdict.variant, verdict.reason);
  }
  fail("no variant takes this call on this device:{}", reasons);
}

}  // namespace treadle::package
