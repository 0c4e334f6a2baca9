#pragma once

#include "onnx/run/session.h"
#include "treadle/model.h"

namespace treadle::onnx {

/// External data is looked for beside `path`. With `poison`, memory is filled with nonsense before each run.
std::unique_ptr<Session> open_session(const SharedBytes& file, const std::optional<std::string>& path,
                                      const ModelOptions& options, bool poison = false);

}  // namespace treadle::onnx
