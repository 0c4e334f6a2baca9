#include "onnx/registry.h"

#include <mutex>

#include "base/format.h"
#include "onnx/operators/groups.h"

namespace treadle::onnx {
namespace {

struct CustomOperators {
  std::mutex mutex;
  Registry registry;
};

CustomOperators& custom_operators() {
  static CustomOperators operators;
  return operators;
}

const Registry& built_in_operators() {
  static const Registry registry = [] {
    Registry all;
    for (const auto add_group : operator_groups) add_group(all);
    return all;
  }();
  return registry;
}

}  // namespace

void Registry::add(std::string name, Value (*trace)(Call&), Codes codes) {
  add(std::move(name), Operator{[trace](Call& call) { return Results{trace(call)}; }, codes});
}

void Registry::add(std::string name, Results (*trace)(Call&), Codes codes) {
  add(std::move(name), Operator{trace, codes});
}

void Registry::add(std::string name, Operator definition) {
  operators_[std::move(name)] = std::make_shared<const Operator>(std::move(definition));
}

std::shared_ptr<const Operator> Registry::find(std::string_view name) const {
  const auto found = operators_.find(name);
  return found == operators_.end() ? nullptr : found->second;
}

std::string qualified_name(std::string_view domain, std::string_view type) {
  return domain.empty() ? std::string(type) : formatted("{}:{}", domain, type);
}

std::shared_ptr<const Operator> find_operator(std::string_view name) {
  const std::lock_guard lock(custom_operators().mutex);
  const auto custom = custom_operators().registry.find(name);
  return custom ? custom : built_in_operators().find(name);
}

void add_custom_operator(std::string name, Operator definition) {
  const std::lock_guard lock(custom_operators().mutex);
  custom_operators().registry.add(std::move(name), std::move(definition));
}

}  // namespace treadle::onnx
