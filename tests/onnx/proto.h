#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// Writes small ONNX files, right or wrong, for tests. Each function gives fields of the enclosing message, so
/// results join with `+`.
namespace treadle::testing::proto {

using Names = std::vector<std::string>;
using Integers = std::vector<int64_t>;

enum Type : uint8_t { f32 = 1, u8, i8, u16, i16, i32, i64, text, boolean, f16, f64 };

std::string field(int number, const std::string& bytes);
std::string field(int number, int64_t value);

/// The fields of a `TensorProto`.
std::string tensor(int type, const Integers& shape, const std::string& data);
std::string float_tensor(const Integers& shape, const std::vector<float>& values);
std::string integer_tensor(const Integers& shape, const Integers& values);
std::string external(const std::string& location, const std::string& offset = "0");

/// Of a node.
std::string attribute(const std::string& name, int64_t value);
std::string attribute(const std::string& name, const Integers& values);
std::string text_attribute(const std::string& name, const std::string& value);
std::string graph_attribute(const std::string& name, const std::string& graph);
std::string domain(const std::string& name);

/// Of a graph. A size is a number, a name, or empty.
std::string node(const std::string& type, const Names& inputs, const Names& outputs, const std::string& more = "");
std::string initializer(const std::string& name, const std::string& tensor);
std::string input(const std::string& name, Type type, const Names& shape);
std::string output(const std::string& name, Type type, const Names& shape);
std::string output(const std::string& name);
std::string intermediate(const std::string& name, Type type, const Names& shape);

/// A whole file. More fields, such as `opset`, may be appended.
std::string model(const std::string& graph, int64_t version = 21);
std::string opset(const std::string& domain, int64_t version);

}  // namespace treadle::testing::proto
