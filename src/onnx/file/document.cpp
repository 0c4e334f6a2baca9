#include "onnx/file/document.h"

#include <cstring>

#include "base/error.h"
#include "onnx/file/inlining.h"
#include "onnx/file/message.h"
#include "onnx/file/order.h"
#include "onnx/file/tensor_proto.h"
#include "onnx/file/type_proto.h"

namespace treadle::onnx {
namespace {

std::string_view canonical_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

void read_opset(std::string_view bytes, Opsets& opsets) {
  std::string_view domain;
  int64_t version = 0;
  for (Message message(bytes); message.next();) {
    if (message.field() == 1) domain = canonical_domain(message.bytes());
    if (message.field() == 2) version = message.integer();
  }
  opsets[domain] = std::max(opsets[domain], version);
}

template <class List>
List& list_in(Attribute::Content& content) {
  return std::holds_alternative<List>(content) ? std::get<List>(content) : content.emplace<List>();
}

void append_reals(std::string_view bytes, std::vector<float>& reals) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(float))
    std::memcpy(&reals.emplace_back(), &bytes[at], sizeof(float));
}

/// Writers may leave out a zero or an empty list, and give only the attribute's type.
Attribute::Content default_content(int64_t attribute_type) {
  enum : uint8_t { real = 1, integer, text, reals = 6, integers, texts };
  switch (attribute_type) {
    case real: return 0.0F;
    case integer: return int64_t{0};
    case text: return std::string_view();
    case reals: return std::vector<float>();
    case integers: return std::vector<int64_t>();
    case texts: return std::vector<std::string_view>();
    default: return {};
  }
}

class Reader {
 public:
  Reader(const SharedBytes& file, ExternalData& external) : file_(file), external_(external) {}

  Document document() {
    enum : uint8_t {
      ir_version = 1,
      producer_name,
      producer_version,
      domain,
      model_version,
      doc_string,
      main_graph,
      opset_import,
      metadata_props = 14,
      functions = 25
    };
    Document result{file_};
    bool has_graph = false;
    for (Message message(file_.view); message.next();) {
      switch (message.field()) {
        case ir_version: result.ir_version = message.integer(); break;
        case producer_name: result.producer = message.bytes(); break;
        case producer_version: result.producer_version = message.bytes(); break;
        case domain: result.domain = message.bytes(); break;
        case model_version: result.version = message.integer(); break;
        case doc_string: result.description = message.bytes(); break;
        case opset_import: read_opset(message.bytes(), result.opsets); break;
        case metadata_props: result.properties.insert(read_key_and_value(message.bytes())); break;
        case functions: result.functions.push_back(function(message.bytes())); break;
        case main_graph:
          result.graph = graph(message.bytes(), 0);
          has_graph = true;
          break;
        default: break;
      }
    }
    require<FileError>(has_graph, "there is no graph: the file is cut short, or is not an ONNX model");
    require<FileError>(!result.opsets.empty(), "there is no opset: the file is cut short, or older than IR version 3");
    return result;
  }

 private:
  /// Counting first refuses a file that has too many before it takes any memory.
  int64_t count_nodes(std::string_view bytes, uint32_t field) {
    const int64_t before = node_count_;
    for (Message message(bytes); message.next();) {
      node_count_ += message.field() == field ? 1 : 0;
      require<FileError>(node_count_ <= max_nodes, "there are more nodes than the limit, {}", max_nodes);
    }
    return node_count_ - before;
  }

  Graph graph(std::string_view bytes, int depth) {
    enum : uint8_t { nodes = 1, name, initializer = 5, input = 11, output, value_info, sparse_initializer = 15 };
    require<FileError>(depth <= max_nesting, "subgraphs nest deeper than the limit, {}", max_nesting);
    Graph result;
    result.nodes.reserve(count_nodes(bytes, nodes));
    for (Message message(bytes); message.next();) {
      switch (message.field()) {
        case nodes: result.nodes.push_back(node(message.bytes(), depth)); break;
        case name: result.name = message.bytes(); break;
        case initializer: result.initializers.push_back(read_tensor(file_.slice(message.bytes()), external_)); break;
        case sparse_initializer:
          result.initializers.push_back(read_sparse_tensor(file_.slice(message.bytes()), external_));
          break;
        case input: result.inputs.push_back(read_value_info(message.bytes())); break;
        case output: result.outputs.push_back(read_value_info(message.bytes())); break;
        case value_info: result.intermediates.push_back(read_value_info(message.bytes())); break;
        default: break;
      }
    }
    put_in_order(result);
    return result;
  }

  Node node(std::string_view bytes, int depth) {
    enum : uint8_t { input = 1, output, name, op_type, attributes, domain = 7, overload };
    Node result;
    for (Message message(bytes); message.next();) {
      switch (message.field()) {
        case input: result.inputs.push_back(message.bytes()); break;
        case output: result.outputs.push_back(message.bytes()); break;
        case name: result.name = message.bytes(); break;
        case op_type: result.type = message.bytes(); break;
        case attributes: result.attributes.push_back(attribute(message.bytes(), depth)); break;
        case domain: result.domain = canonical_domain(message.bytes()); break;
        case overload: result.overload = message.bytes(); break;
        default: break;
      }
    }
    require<FileError>(!result.type.empty(), "a node names no operator");
    return result;
  }

  Attribute attribute(std::string_view bytes, int depth) {
    enum : uint8_t {
      name = 1,
      real,
      integer,
      text,
      tensor,
      subgraph,
      reals,
      integers,
      texts,
      type_proto = 14,
      type = 20,
      ref_attr_name,
      sparse_tensor
    };
    const auto shared = [](Initializer read) { return std::make_shared<const formats::Array>(std::move(read.array)); };
    Attribute result;
    Attribute::Content& content = result.content;
    int64_t declared_type = 0;
    for (Message message(bytes); message.next();) {
      switch (message.field()) {
        case name: result.name = message.bytes(); break;
        case real: content = message.real(); break;
        case integer: content = message.integer(); break;
        case text: content = message.bytes(); break;
        case tensor: content = shared(read_tensor(file_.slice(message.bytes()), external_)); break;
        case sparse_tensor: content = shared(read_sparse_tensor(file_.slice(message.bytes()), external_)); break;
        case subgraph: content = std::make_shared<Graph>(graph(message.bytes(), depth + 1)); break;
        case reals: append_reals(message.fixed_numbers(sizeof(float)), list_in<std::vector<float>>(content)); break;
        case integers: message.append_integers(list_in<std::vector<int64_t>>(content)); break;
        case texts: list_in<std::vector<std::string_view>>(content).push_back(message.bytes()); break;
        case type_proto: content = read_type(message.bytes()); break;
        case type: declared_type = message.integer(); break;
        case ref_attr_name: result.reference = message.bytes(); break;
        default: break;
      }
    }
    if (std::holds_alternative<std::monostate>(content)) content = default_content(declared_type);
    return result;
  }

  FunctionDefinition function(std::string_view bytes) {
    enum : uint8_t { name = 1, input = 4, output, nodes = 7, opset_import = 9, domain, attribute_proto, overload = 13 };
    FunctionDefinition result;
    result.body.nodes.reserve(count_nodes(bytes, nodes));
    for (Message message(bytes); message.next();) {
      switch (message.field()) {
        case name: result.body.name = message.bytes(); break;
        case input: result.body.inputs.push_back({message.bytes()}); break;
        case output: result.body.outputs.push_back({message.bytes()}); break;
        case nodes: result.body.nodes.push_back(node(message.bytes(), 0)); break;
        case opset_import: read_opset(message.bytes(), result.opsets); break;
        case domain: result.domain = canonical_domain(message.bytes()); break;
        case attribute_proto: result.defaults.push_back(attribute(message.bytes(), 0)); break;
        case overload: result.overload = message.bytes(); break;
        default: break;
      }
    }
    put_in_order(result.body);
    return result;
  }

  const SharedBytes& file_;
  ExternalData& external_;
  int64_t node_count_ = 0;
};

void require_no_captures(const Graph& graph) {
  require<FileError>(graph.captures.empty(), "graph '{}' uses values that nothing defines: {}", graph.name,
                     join(graph.captures));
}

}  // namespace

Document read_document(const SharedBytes& file, const std::optional<std::string>& path) {
  ExternalData external(path);
  return read_document(file, external);
}

Document read_document(const SharedBytes& file, ExternalData& external) {
  require<FileError>(!file.view.empty(), "the file is empty");
  formats::refuse_lfs_pointer(file.view);
  Document document = Reader(file, external).document();
  require_no_captures(document.graph);
  for (const FunctionDefinition& function : document.functions) require_no_captures(function.body);
  check_inlined_size(document);
  return document;
}

std::string to_string(const Node& node) {
  if (!node.name.empty()) return formatted("{} node '{}'", node.type, node.name);
  for (const std::string_view output : node.outputs) {
    if (!output.empty()) return formatted("{} node that makes '{}'", node.type, output);
  }
  return formatted("{} node", node.type);
}

}  // namespace treadle::onnx
