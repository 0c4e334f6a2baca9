#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "onnx/call.h"

namespace treadle::onnx {

/// A node's outputs, in order. Those that are not wanted may be empty, or left off.
using Results = std::vector<Datum>;

/// What an operator does with the types that kernels lack; see `Datum::coded`.
enum class Codes : uint8_t {
  refused,
  moved,  ///< It only rearranges elements, so its outputs have its first input's type.
  read,   ///< It looks at `Datum::coded` itself.
};

struct Operator {
  std::function<Results(Call&)> trace;
  Codes codes = Codes::refused;
  /// Whether a node will ask for `Call::entropy`. Null means never.
  bool (*needs_entropy)(const Node&) = nullptr;
};

/// Operators by name. Outside of ai.onnx a name has its domain in front, as in "com.microsoft:Gelu".
class Registry {
 public:
  void add(std::string name, Value (*trace)(Call&), Codes codes = Codes::refused);
  void add(std::string name, Results (*trace)(Call&), Codes codes = Codes::refused);
  void add(std::string name, Operator definition);

  /// Null if there is none.
  std::shared_ptr<const Operator> find(std::string_view name) const;

 private:
  std::map<std::string, std::shared_ptr<const Operator>, std::less<>> operators_;
};

std::string qualified_name(std::string_view domain, std::string_view type);

/// A custom operator of that name, or else a built-in one; null if there is neither.
std::shared_ptr<const Operator> find_operator(std::string_view name);

/// Serves the models that are loaded from now on, in place of any other operator of that name.
void add_custom_operator(std::string name, Operator definition);

}  // namespace treadle::onnx
