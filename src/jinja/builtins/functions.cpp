#include <array>
#include <ctime>

#include "base/error.h"
#include "jinja/builtins/builtins.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

Value range(Runtime& runtime, const Arguments& arguments) {
  const bool has_start = arguments.positional.size() > 1;
  const int64_t start = has_start ? arguments.get(0).integer() : 0;
  const int64_t stop = arguments.get(has_start ? 1 : 0).integer();
  const int64_t step = arguments.get(2, {}, 1).integer();
  require(step != 0, "a range's step cannot be 0");
  List items;
  for (int64_t item = start; step > 0 ? item < stop : item > stop;) {
    runtime.check_items(static_cast<double>(items.size() + 1));
    items.emplace_back(item);
    if (__builtin_add_overflow(item, step, &item)) break;
  }
  return items;
}

Object members_from(Runtime& runtime, const Arguments& arguments) {
  runtime.spend(arguments.get(0).weight() / Value::item_weight);
  Object members = arguments.positional.empty() ? Object() : arguments.positional[0].object();
  for (const auto& [name, value] : arguments.named) members.set(name, value);
  return members;
}

Value make_dict(Runtime& runtime, const Arguments& arguments) { return members_from(runtime, arguments); }

Value make_namespace(Runtime& runtime, const Arguments& arguments) {
  return runtime.make_name_space(members_from(runtime, arguments));
}

Value raise_exception(Runtime& runtime, const Arguments& arguments) { fail("{}", to_text(runtime, arguments.get(0))); }

Value strftime_now(Runtime& runtime, const Arguments& arguments) {
  runtime.spend(64);
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 256> text{};
  return std::string_view(text.data(),
                          std::strftime(text.data(), text.size(), arguments.get(0).string().c_str(), &local));
}

}  // namespace

const Object& global_functions() {
  static const Object functions{{"range", Value::function(range)},
                                {"dict", Value::function(make_dict)},
                                {"namespace", Value::function(make_namespace)},
                                {"raise_exception", Value::function(raise_exception)},
                                {"strftime_now", Value::function(strftime_now)}};
  return functions;
}

}  // namespace treadle::jinja
