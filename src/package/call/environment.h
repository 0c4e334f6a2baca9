#pragma once

#include "package/manifest/formula.h"

namespace treadle::package {

/// The names that expressions and templates see at one level: the manifest's, a variant's or a pass's.
class Environment {
 public:
  /// The outermost level, which has the manifest's functions.
  explicit Environment(jinja::Runtime& runtime);
  /// A level inside `outer`, which must outlive it.
  explicit Environment(const Environment* outer);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  jinja::Runtime& runtime() const { return runtime_; }

  void define(std::string_view name, jinja::Value value) { given_.variables.set(name, std::move(value)); }
  void derive(const Derivation& derivation);
  void derive(const Derivations& derivations);

  jinja::Value evaluate(const Formula& formula);
  /// A whole number from 0 to `most`.
  int64_t count(const Formula& formula, int64_t most);
  /// A list of sizes, or one size.
  std::vector<int64_t> shape(const Formula& formula);
  jinja::Rendering render(const jinja::Template& shader);

  /// Null if there is no such name.
  const jinja::Value* find(std::string_view name) const { return derived_.find(name); }

 private:
  /// `derive` holds every derived value, so it is made only for what mentions it.
  void define_derive_object();
  void collect_derived(jinja::Object& all) const;

  jinja::Runtime& runtime_;
  const Environment* outer_ = nullptr;
  jinja::Scope given_;
  jinja::Scope derived_{.parent = &given_};
};

}  // namespace treadle::package
