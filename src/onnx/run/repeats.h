#pragma once

#include "base/hash.h"
#include "onnx/run/program.h"

namespace treadle::onnx {

/// Equal for nodes of one opset that must give the same results. Nothing for a node that is never to be shared.
std::optional<Digest> meaning_of(const Node& node, std::span<const Slot> inputs);

}  // namespace treadle::onnx
