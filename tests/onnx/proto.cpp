#include "onnx/proto.h"

#include <cctype>

namespace treadle::testing::proto {
namespace {

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

template <class Items>
std::string repeated(int number, const Items& items) {
  std::string bytes;
  for (const auto& item : items) bytes += field(number, item);
  return bytes;
}

template <class Number>
std::string raw(const std::vector<Number>& values) {
  return field(9, std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)));
}

std::string value_info(const std::string& name, Type type, const Names& shape) {
  std::string dimensions;
  for (const std::string& size : shape) {
    dimensions += field(1, size.empty()                 ? ""
                           : std::isdigit(size[0]) != 0 ? field(1, std::stoll(size))
                                                        : field(2, size));
  }
  return field(1, name) + field(2, field(1, field(1, type) + field(2, dimensions)));
}

}  // namespace

std::string field(int number, const std::string& bytes) {
  return varint(number * 8 + 2) + varint(bytes.size()) + bytes;
}
std::string field(int number, int64_t value) { return varint(number * 8) + varint(value); }

std::string tensor(int type, const Integers& shape, const std::string& data) {
  return repeated(1, shape) + field(2, type) + data;
}
std::string float_tensor(const Integers& shape, const std::vector<float>& values) {
  return tensor(f32, shape, raw(values));
}
std::string integer_tensor(const Integers& shape, const Integers& values) { return tensor(i64, shape, raw(values)); }

std::string external(const std::string& location, const std::string& offset) {
  return field(13, field(1, "location") + field(2, location)) + field(13, field(1, "offset") + field(2, offset)) +
         field(14, 1);
}

std::string attribute(const std::string& name, int64_t value) { return field(5, field(1, name) + field(3, value)); }
std::string attribute(const std::string& name, const Integers& values) {
  return field(5, field(1, name) + repeated(8, values));
}
std::string text_attribute(const std::string& name, const std::string& value) {
  return field(5, field(1, name) + field(4, value));
}
std::string graph_attribute(const std::string& name, const std::string& graph) {
  return field(5, field(1, name) + field(6, graph));
}
std::string domain(const std::string& name) { return field(7, name); }

std::string node(const std::string& type, const Names& inputs, const Names& outputs, const std::string& more) {
  return field(1, repeated(1, inputs) + repeated(2, outputs) + field(4, type) + more);
}
std::string initializer(const std::string& name, const std::string& tensor) {
  return field(5, tensor + field(8, name));
}
std::string input(const std::string& name, Type type, const Names& shape) {
  return field(11, value_info(name, type, shape));
}
std::string output(const std::string& name, Type type, const Names& shape) {
  return field(12, value_info(name, type, shape));
}
std::string output(const std::string& name) { return field(12, field(1, name)); }
std::string intermediate(const std::string& name, Type type, const Names& shape) {
  return field(13, value_info(name, type, shape));
}

std::string model(const std::string& graph, int64_t version) {
  return field(1, 10) + field(7, graph) + opset("", version);
}
std::string opset(const std::string& domain, int64_t version) { return field(8, field(1, domain) + field(2, version)); }

}  // namespace treadle::testing::proto
