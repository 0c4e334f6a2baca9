#include "package/manifest/formula.h"

#include "base/error.h"
#include "jinja/json.h"
#include "jinja/operators.h"

namespace treadle::package {

Formula::Formula(const Field& field) : field_(field.required()) {
  if (field.value().is_string()) {
    try {
      expression_ = std::make_shared<const jinja::Expression>(field.text(), jinja::Dialect::javascript);
    } catch (const InvalidArgument& error) {
      field.refuse(error.what());
    }
    variables_ = expression_->variables();
  } else if (field.value().is_list()) {
    for (const Field& item : field.items()) parts_.emplace_back(item);
  } else if (field.value().is_object()) {
    for (const auto& [key, member] : field.members()) parts_.emplace_back(member);
  }
  for (const Formula& part : parts_) variables_.insert(part.variables_.begin(), part.variables_.end());
}

jinja::Value Formula::evaluate(jinja::Runtime& runtime, const jinja::Scope& scope) const {
  if (expression_) {
    return with_context(path(), [&] {
      runtime.spend(std::ssize(variables_));
      for (const std::string& name : expression_->needed_variables())
        require(scope.find(name) != nullptr, "the name '{}' is unknown here", name);
      return expression_->evaluate(runtime, scope);
    });
  }
  const jinja::Value& written = field_.value();
  if (parts_.empty()) return jinja::retag_numbers(written);
  jinja::List values;
  for (const Formula& part : parts_) values.push_back(part.evaluate(runtime, scope));
  jinja::Object members;
  if (written.is_object()) {
    for (const auto& [key, member] : written.object()) members.set(key, values[members.size()]);
  }
  return with_context(path(), [&] { return written.is_list() ? runtime.admit(values) : runtime.admit(members); });
}

std::string Formula::text() const { return expression_ ? field_.text() : jinja::to_json(field_.value()); }

}  // namespace treadle::package
