#include "base/error.h"
#include "package/export/manifest.h"
#include "package/files/new_folder.h"
#include "package/seal.h"
#include "treadle/package_export.h"

namespace treadle {
namespace {

constexpr std::string_view exported_domain = "ai.onnx.";

const std::map<std::string, exporter::Operator (*)(), std::less<>> exported_operators{
    {"AveragePool", exporter::average_pool_operator},
    {"MatMul", exporter::matmul_operator},
    {"RNN", exporter::rnn_operator},
    {"Softmax", exporter::softmax_operator},
};

exporter::Operator find_exported(std::string_view id) {
  const auto found = exported_operators.find(id.starts_with(exported_domain) ? id.substr(exported_domain.size()) : id);
  require(found != exported_operators.end(), "cannot export '{}'; choose from {}", id, join(exportable_operators()));
  return found->second();
}

std::string card_of(const exporter::Operator& op) {
  std::string card = formatted(
      "---\nlibrary_name: kernels\nlicense: apache-2.0\n---\n\n# {0}{1}\n\n"
      "ONNX's {1} for WebGPU, as of operator set {2}, with T one of {3}.\n"
      "`treadle package export {1}` generated it from Treadle's kernels: make changes there, not here.\n\n"
      "| Port | In ONNX | Type | Role |\n| --- | --- | --- | --- |\n",
      exported_domain, op.name, op.since_version, join(op.dtypes));
  for (const auto* ports : {&op.inputs, &op.outputs}) {
    for (const exporter::Port& port : *ports) {
      const char* role = ports == &op.outputs ? "output" : port.optional ? "optional input" : "input";
      card += formatted("| `{}` | {} | {} | {} |\n", port.name, port.onnx_name,
                        port.dtype ? to_string(*port.dtype) : "T", role);
    }
  }
  return card;
}

}  // namespace

std::vector<std::string> exportable_operators() {
  std::vector<std::string> ids;
  for (const auto& [name, describe] : exported_operators) ids.push_back(std::string(exported_domain) + name);
  return ids;
}

void export_package(const std::string& operator_id, const std::string& folder) {
  const exporter::Operator op = find_exported(operator_id);
  require(!folder.empty(), "a package needs a folder to go in");
  package::Files built = manifest_and_templates(op);
  built["test.json"] = tests_document(op.tests).document();
  built["bench.json"] = benchmarks_document(op.benchmarks).document();
  const package::Contents contents("", {.needs_zeroed_memory = false}, built);
  built[package::metadata_file] = to_json(sealed_metadata(contents));

  package::Files files{{"README.md", card_of(op)}, {".gitattributes", package::git_attributes}};
  for (auto& [name, bytes] : built) files[formatted("{}/{}", package::build_folder, name)] = std::move(bytes);
  package::write_new_folder(folder, files);
}

}  // namespace treadle
