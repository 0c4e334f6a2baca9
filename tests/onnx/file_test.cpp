#include "base/error.h"
#include "onnx/file/document.h"
#include "onnx/proto.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace treadle::onnx {
namespace {

using namespace testing::proto;

Document read_bytes(const std::string& bytes) { return read_document(SharedBytes::adopt(bytes), std::nullopt); }
Document read_graph(const std::string& graph) { return read_bytes(model(graph)); }
Document read_path(const std::string& path) { return read_document(map_file(path), path); }

std::string data_of(const Document& document) {
  return std::string(document.graph.initializers.at(0).array.bytes.view);
}
std::string data_of(const std::string& tensor) { return data_of(read_graph(initializer("w", tensor))); }

std::string external_model(const std::string& location, const std::string& offset = "0") {
  return model(initializer("w", tensor(u8, {4}, external(location, offset))));
}

TEST(OnnxFile, ReadsEveryEncoding) {
  using namespace std::string_literals;
  const std::string one = "\0\0\x80\x3f"s;
  EXPECT_EQ(data_of(tensor(f32, {2}, field(9, one + one))), one + one);
  EXPECT_EQ(data_of(tensor(f32, {2}, field(4, one + one))), one + one);
  EXPECT_EQ(data_of(tensor(f32, {2}, '\x25' + one + '\x25' + one)), one + one);
  EXPECT_EQ(data_of(tensor(f64, {}, field(10, one + one))), one + one);
  EXPECT_EQ(data_of(tensor(i8, {2}, field(5, -2) + field(5, 3))), "\xfe\3");
  EXPECT_EQ(data_of(tensor(f16, {1}, field(5, 0x3c01))), "\1\x3c");
  EXPECT_EQ(data_of(tensor(boolean, {2}, field(5, "\0\7"s))), "\0\1"s);
  EXPECT_EQ(data_of(tensor(i64, {}, field(7, -1))), std::string(8, '\xff'));
  EXPECT_EQ(data_of(tensor(12, {}, field(11, 0x04030201))), "\1\2\3\4");
  EXPECT_EQ(data_of(tensor(22, {3}, field(5, 0x21) + field(5, 3))), "\x21\3");
  EXPECT_EQ(read_graph(initializer("w", tensor(text, {1}, field(6, "hi")))).graph.initializers[0].array.strings,
            Names{"hi"});
}

TEST(OnnxFile, MakesSparseTensorsDense) {
  const auto sparse = [](const std::string& indices) {
    return read_graph(
        field(15, field(1, tensor(u8, {2}, field(9, "ab"))) + field(2, indices) + field(3, 2) + field(3, 2)));
  };
  EXPECT_EQ(data_of(sparse(integer_tensor({2}, {1, 2}))), std::string("\0ab\0", 4));
  EXPECT_EQ(data_of(sparse(integer_tensor({2, 2}, {0, 1, 1, 0}))), std::string("\0ab\0", 4));
  EXPECT_ERROR(sparse(integer_tensor({2}, {1, 4})), FileError, "sparse index 4");
}

TEST(OnnxFile, LeavesWeightsInTheFile) {
  const Document document = read_graph(initializer("w", float_tensor({2}, {1, 2})));
  const char* weights = document.graph.initializers[0].array.bytes.view.data();
  EXPECT_TRUE(weights > document.file.view.begin() && weights < document.file.view.end());
}

TEST(OnnxFile, SortsNodesThroughSubgraphs) {
  const std::string branch = node("Neg", {"b"}, {"inner"}) + output("inner");
  const Document document =
      read_graph(node("If", {"x"}, {"y"}, graph_attribute("then_branch", branch)) + node("Abs", {"a"}, {"b"}) +
                 node("Relu", {"x"}, {"a"}) + input("x", f32, {}) + output("y"));
  Names order;
  for (const Node& each : document.graph.nodes) order.emplace_back(each.type);
  EXPECT_EQ(order, (Names{"Relu", "Abs", "If"}));
}

TEST(OnnxFile, RefusesBadGraphs) {
  EXPECT_ERROR(read_graph(node("Exp", {"a"}, {"y"}) + node("Abs", {"b"}, {"a"}) + node("Neg", {"a"}, {"b"})), FileError,
               "cycle: Abs node");
  EXPECT_ERROR(read_graph(node("Abs", {"ghost"}, {"a"}) + output("lost")), FileError, "nothing defines: ghost, lost");
  EXPECT_ERROR(read_graph(input("x", f32, {}) + node("Abs", {"x"}, {"x"})), FileError, "defined already");
  EXPECT_ERROR(data_of(float_tensor({3}, {1, 2})), FileError, "tensor 'w': float32 [3] needs 12 bytes");
  EXPECT_ERROR(data_of(float_tensor({-1}, {})), FileError, "negative");
  EXPECT_ERROR(data_of(tensor(99, {}, "")), Unsupported, "element type 99");
  EXPECT_ERROR(read_bytes("version https://git-lfs.github.com/spec/v1\nsize 9\n"), FileError, "Git LFS pointer");
  EXPECT_ERROR(read_bytes("<!DOCTYPE html>"), FileError, "not an ONNX file");
  EXPECT_ERROR(read_bytes(""), FileError, "empty");
}

TEST(OnnxFile, KeepsItsLimits) {
  EXPECT_ERROR(data_of(float_tensor(Integers(33, 1), {1})), FileError, "the limit is 32");
  EXPECT_ERROR(data_of(float_tensor({1LL << 40, 1LL << 40}, {})), FileError, "2^48");
  std::string nested;
  for (int depth = 0; depth < max_nesting; ++depth) nested = node("If", {}, {}, graph_attribute("g", nested));
  EXPECT_NO_THROW(read_graph(nested));
  EXPECT_ERROR(read_graph(node("If", {}, {}, graph_attribute("g", nested))), FileError, "nest deeper");
  std::string many = node("A", {}, {});
  while (std::ssize(many) <= 5 * max_nodes) many += many;
  EXPECT_ERROR(read_graph(many), FileError, "more nodes than the limit");
}

TEST(OnnxFile, RefusesEveryTruncation) {
  const SharedBytes file = map_file("tests/onnx/cases/if-nested-outer-scope/model.onnx");
  EXPECT_NO_THROW(read_document(file, std::nullopt));
  for (size_t size = 0; size < file.view.size(); ++size) {
    EXPECT_THROW(read_bytes(std::string(file.view.substr(0, size))), FileError) << size;
  }
}

TEST(OnnxFile, ConfinesExternalData) {
  const testing::TemporaryFolder folder;
  const std::string outside = folder.write("outside.bin", "nope");
  folder.write("model/data/weights.bin", "..abcd");
  folder.link("model/link.bin", "../outside.bin");
  const auto load = [&](const std::string& location, const std::string& offset = "0") {
    return data_of(read_path(folder.write("model/model.onnx", external_model(location, offset))));
  };
  EXPECT_EQ(load("data/weights.bin", "2"), "abcd");
  for (const std::string& location : Names{"../outside.bin", "data/../../outside.bin", outside, "link.bin"}) {
    EXPECT_ERROR(load(location), FileError, "outside the model's folder") << location;
  }
  EXPECT_ERROR(load("data/weights.bin", "3"), FileError, "cut short");
  EXPECT_ERROR(load("data/weights.bin", "-1"), FileError, "offset is '-1'");
  EXPECT_ERROR(load("missing.bin"), FileError, "missing.bin");
  EXPECT_ERROR(read_bytes(external_model("data/weights.bin")), FileError, "loaded from a path");
}

TEST(OnnxFile, FollowsCacheLinks) {
  const testing::TemporaryFolder folder;
  folder.write("blobs/1", external_model("model.onnx_data"));
  folder.write("blobs/2", "abcd");
  folder.link("snapshots/main/onnx/model.onnx_data", "../../../blobs/2");
  EXPECT_EQ(data_of(read_path(folder.link("snapshots/main/onnx/model.onnx", "../../../blobs/1"))), "abcd");
}

}  // namespace
}  // namespace treadle::onnx
