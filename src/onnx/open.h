#pragma once

#include "onnx/run/session.h"
#include "treadle/model.h"

namespace treadle::onnx {

/// `path` names a file or is a Hub address. External data is looked for beside the model.
Document load_document(const std::string& path, const DownloadProgress& progress = {});

/// With `poison`, memory is filled with nonsense before each run.
std::unique_ptr<Session> open_session(Document document, const ModelOptions& options, bool poison = false);

}  // namespace treadle::onnx
