#include "jinja/builtins/builtins.h"

#include <algorithm>

#include "base/error.h"
#include "jinja/strings.h"

namespace treadle::jinja {

Builtin find_builtin(std::span<const NamedBuiltin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &NamedBuiltin::name);
  return found != table.end() ? found->function : nullptr;
}

Value apply_filter(Runtime& runtime, std::string_view name, const Value& subject, const Arguments& arguments) {
  runtime.spend(2);
  runtime.spend_on_reading(subject);
  for (const auto table : {value_filters(), text_filters(), list_filters()}) {
    if (const Builtin filter = find_builtin(table, name)) return runtime.admit(filter(runtime, subject, arguments));
  }
  fail("there is no filter '{}'", excerpt(name));
}

}  // namespace treadle::jinja
