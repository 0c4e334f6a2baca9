#include "onnx/open.h"

#include "base/error.h"
#include "hub/snapshot.h"
#include "kernels/family_names.h"
#include "onnx/file/external_data.h"
#include "package/onnx_operator.h"

namespace treadle::onnx {
namespace {

Document download_document(const std::string& text, const DownloadProgress& progress) {
  const hub::Address address = hub::parse_address(text);
  require(!address.file.empty(), "'{0}' is a repository; name a file in it, such as {0}/onnx/model.onnx", text);
  hub::Snapshot snapshot(address.repository, hub::Settings::from_environment(), progress);
  const std::string path = snapshot.fetch(address.file);
  const std::string folder = address.file.substr(0, address.file.rfind('/') + 1);
  ExternalData external(path, [&](const std::string& location) { snapshot.fetch(folder + location); });
  return with_context(text, [&] { return read_document(map_file(path), external); });
}

}  // namespace

Document load_document(const std::string& path, const DownloadProgress& progress) {
  if (hub::is_address(path)) return download_document(path, progress);
  const SharedBytes file = map_file(path);
  return with_context(path, [&] { return read_document(file, path); });
}

std::unique_ptr<Session> open_session(Document document, const ModelOptions& options, bool poison) {
  for (const auto& [family, variant] : options.variants)
    require(kernels::is_family(family), "there is no kernel family '{}'; choose from {}", family,
            join(kernels::family_names));
  const graph::Options compiling{.kernels = {options.precision == Precision::tf32, options.variants},
                                 .poison = poison,
                                 .float16 = options.precision == Precision::f16};
  const SuppliedOperators supplied(package::supply_operators(options.packages, options.device));
  return std::make_unique<Session>(std::move(document), options.device, options.dimensions, compiling);
}

}  // namespace treadle::onnx
