#pragma once

#include "device/levelzero/context.h"

namespace treadle::device::levelzero {

std::unique_ptr<Stream> make_stream(SharedContext context);

/// As a closed command list.
std::shared_ptr<Recording> make_recording(const SharedContext& context, std::span<const Command> commands);

}  // namespace treadle::device::levelzero
