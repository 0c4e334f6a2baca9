#include "onnx/file/inlining.h"

#include <tuple>

#include "base/error.h"

namespace treadle::onnx {
namespace {

class InlinedSizes {
 public:
  explicit InlinedSizes(const Document& document) {
    for (const FunctionDefinition& function : document.functions)
      functions_[{function.domain, function.body.name, function.overload}] = {&function.body};
  }

  int64_t of(const Graph& graph, int depth) {
    require<FileError>(depth <= max_nesting, "subgraphs and functions nest deeper than the limit, {}", max_nesting);
    int64_t count = 0;
    for (const Node& node : graph.nodes) {
      count += 1 + of_call(node, depth);
      for (const Attribute& attribute : node.attributes) {
        if (const auto* subgraph = std::get_if<std::shared_ptr<Graph>>(&attribute.content))
          count += of(**subgraph, depth + 1);
      }
      require<FileError>(count <= max_nodes, "with its functions inlined, the model has more nodes than the limit, {}",
                         max_nodes);
    }
    return count;
  }

 private:
  struct Function {
    const Graph* body = nullptr;
    std::optional<int64_t> size;
  };

  int64_t of_call(const Node& node, int depth) {
    const auto called = functions_.find({node.domain, node.type, node.overload});
    if (called == functions_.end()) return 0;
    Function& function = called->second;
    if (!function.size) function.size = of(*function.body, depth + 1);
    return *function.size;
  }

  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Function> functions_;
};

}  // namespace

void check_inlined_size(const Document& document) { InlinedSizes(document).of(document.graph, 0); }

}  // namespace treadle::onnx
