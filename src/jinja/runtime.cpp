#include "jinja/runtime.h"

#include "base/error.h"

namespace treadle::jinja {
namespace {

int64_t shallow_cost(const Value& value) {
  if (value.is_list()) return std::ssize(value.list());
  if (value.is_object()) return std::ssize(value.object());
  return value.weight() / Value::item_weight;
}

}  // namespace

Runtime::~Runtime() {
  for (const auto& members : name_spaces_) members->clear();
}

void Runtime::spend_on_reading(const Value& value) {
  spend(value.is_string() ? shallow_cost(value) : shallow_cost(value) / 8);
}

Value Runtime::admit(Value value) {
  check_bytes(static_cast<double>(value.weight()));
  spend(shallow_cost(value));
  return value;
}

void Runtime::check_bytes(double bytes) const {
  if (bytes > static_cast<double>(limits_.bytes))
    fail("a value or the output grows past the limit of {}", format_bytes(static_cast<double>(limits_.bytes)));
}

Value Runtime::make_name_space(Object members) {
  spend(16);
  return Value::name_space(name_spaces_.emplace_back(std::make_shared<Object>(std::move(members))));
}

void Runtime::run_out() const {
  fail("the work goes past the limit of {} steps; is a loop running away?", limits_.steps);
}

}  // namespace treadle::jinja
