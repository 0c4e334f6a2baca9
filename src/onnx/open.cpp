#include "onnx/open.h"

#include "base/error.h"

namespace treadle::onnx {

std::unique_ptr<Session> open_session(const SharedBytes& file, const std::optional<std::string>& path,
                                      const ModelOptions& options, bool poison) {
  const graph::Options compiling{.kernels = {options.precision == Precision::tf32, options.variants}, .poison = poison};
  return with_context(path.value_or("the model"), [&] {
    return std::make_unique<Session>(read_document(file, path), options.device, options.dimensions, compiling);
  });
}

}  // namespace treadle::onnx
