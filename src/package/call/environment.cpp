#include "package/call/environment.h"

#include "base/error.h"
#include "package/manifest/functions.h"
#include "package/manifest/types.h"

namespace treadle::package {
namespace {

constexpr size_t max_port_rank = 32;
constexpr int64_t largest_size = int64_t{1} << 53;

int64_t to_count(const jinja::Value& value, int64_t most) {
  if (!value.is_integer() || value.integer() < 0 || value.integer() > most)
    value.refuse(most < largest_size ? formatted("a whole number from 0 to {}", most)
                                     : "a whole number that is not negative");
  return value.integer();
}

}  // namespace

Environment::Environment(jinja::Runtime& runtime) : runtime_(runtime), given_{.parent = &manifest_functions()} {}

Environment::Environment(const Environment* outer)
    : runtime_(outer->runtime_), outer_(outer), given_{.parent = &outer->derived_} {}

void Environment::derive(const Derivation& derivation) {
  derived_.variables.set(derivation.name, evaluate(derivation.formula));
}

void Environment::derive(const Derivations& derivations) {
  for (const Derivation& derivation : derivations) derive(derivation);
}

jinja::Value Environment::evaluate(const Formula& formula) {
  with_context(formula.path(), [&] {
    runtime_.spend(1);
    if (formula.variables().contains("derive")) define_derive_object();
  });
  return formula.evaluate(runtime_, derived_);
}

int64_t Environment::count(const Formula& formula, int64_t most) {
  const jinja::Value value = evaluate(formula);
  return with_context(formula.path(), [&] { return to_count(value, most); });
}

std::vector<int64_t> Environment::shape(const Formula& formula) {
  const jinja::Value value = evaluate(formula);
  return with_context(formula.path(), [&] {
    std::vector<int64_t> sizes;
    for (const jinja::Value& size : value.is_list() ? value.list() : jinja::List(1, value))
      sizes.push_back(to_count(size, largest_size));
    require(sizes.size() <= max_port_rank, "a shape has at most {} axes, got {}", max_port_rank, sizes.size());
    element_count(sizes);
    return sizes;
  });
}

jinja::Rendering Environment::render(const jinja::Template& shader) {
  if (shader.mentions("derive")) define_derive_object();
  return shader.render(runtime_, derived_);
}

void Environment::define_derive_object() {
  jinja::Object all;
  collect_derived(all);
  runtime_.spend(2 * std::ssize(all));
  define("derive", runtime_.admit(std::move(all)));
}

void Environment::collect_derived(jinja::Object& all) const {
  if (outer_ != nullptr) outer_->collect_derived(all);
  for (const auto& [name, value] : derived_.variables) all.set(name, value);
}

}  // namespace treadle::package
