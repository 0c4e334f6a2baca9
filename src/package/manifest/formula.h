#pragma once

#include "jinja/template.h"
#include "package/files/field.h"

namespace treadle::package {

/// A JSON value whose strings, at any depth, are expressions.
class Formula {
 public:
  explicit Formula(const Field& field);

  /// A name that the scope lacks is an error even where it is not reached. Errors start with the path.
  jinja::Value evaluate(jinja::Runtime& runtime, const jinja::Scope& scope) const;

  const std::string& path() const { return field_.path(); }
  /// As it was written.
  std::string text() const;
  const jinja::Names& variables() const { return variables_; }

 private:
  Field field_;
  std::shared_ptr<const jinja::Expression> expression_;
  std::vector<Formula> parts_;
  jinja::Names variables_;
};

struct Derivation {
  std::string name;
  Formula formula;
};

/// In the order that they run.
using Derivations = std::vector<Derivation>;

}  // namespace treadle::package
