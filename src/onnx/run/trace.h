#pragma once

#include <atomic>

#include "onnx/run/boundary.h"

namespace treadle::onnx {

struct Trace {
  Ending ending;
  std::vector<Value> outputs;
};

/// Follows `program` from `position` until it ends, needs data on the host, or goes round a long loop. `answers` are
/// for the first instruction. A wrongly declared shape gives a warning, unless `has_warned`.
Trace trace(const Program& program, size_t position, std::map<Slot, Datum> variables, const Answers& answers,
            std::atomic<bool>& has_warned);

}  // namespace treadle::onnx
