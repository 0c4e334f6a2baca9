#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/array.h"

/// An ONNX file as plain data. Names and weights point into the file, which the `Document` keeps mapped.
namespace treadle::onnx {

/// How deep subgraphs, types and calls of functions may nest.
constexpr int max_nesting = 32;
/// Over all graphs and functions of a file.
constexpr int64_t max_nodes = 1'000'000;

/// A declared size: a number, a name, or neither.
struct Dimension {
  std::optional<int64_t> size;
  std::string_view name;
};

/// A tensor, or a sequence of them, which may be optional.
struct ValueType {
  std::optional<DType> dtype;
  std::optional<std::vector<Dimension>> shape;
  bool is_sequence = false;
  bool is_optional = false;
  std::string_view unsupported;  ///< Names what the type holds that has no place here, such as maps.
};

struct ValueInfo {
  std::string_view name;
  ValueType type;
};

struct Graph;

struct Attribute {
  using Content = std::variant<std::monostate, int64_t, float, std::string_view, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string_view>, std::shared_ptr<const formats::Array>,
                               std::shared_ptr<Graph>, ValueType>;

  std::string_view name;
  Content content;
  std::string_view reference;  ///< In a function: the caller's attribute that gives the content.
};

struct Node {
  std::string_view name;
  std::string_view domain;  ///< Empty for ai.onnx.
  std::string_view type;
  std::string_view overload;
  std::vector<std::string_view> inputs;  ///< An empty name is an omitted input or output.
  std::vector<std::string_view> outputs;
  std::vector<Attribute> attributes;
};

struct Initializer {
  std::string_view name;
  formats::Array array;
};

struct Graph {
  std::string_view name;
  std::vector<Node> nodes;  ///< Each after those whose outputs it uses.
  std::vector<Initializer> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> intermediates;
  std::vector<std::string_view> captures;  ///< The values of enclosing graphs that this one uses, at any depth.
};

/// The version of each domain.
using Opsets = std::map<std::string_view, int64_t>;

struct FunctionDefinition {
  std::string_view domain;
  std::string_view overload;
  Graph body;  ///< It bears the function's name.
  std::vector<Attribute> defaults;
  Opsets opsets;
};

struct Document {
  SharedBytes file;
  int64_t ir_version = 0;
  Opsets opsets;
  Graph graph;
  std::vector<FunctionDefinition> functions;

  std::string_view producer;
  std::string_view producer_version;
  std::string_view domain;
  std::string_view description;
  int64_t version = 0;
  std::map<std::string_view, std::string_view> properties;
};

/// External data is looked for beside `path`, and refused if there is none. Throws `FileError`.
Document read_document(const SharedBytes& file, const std::optional<std::string>& path);

/// For messages, such as "Conv node 'stem'".
std::string to_string(const Node& node);

}  // namespace treadle::onnx
