#pragma once

#include "device/device.h"

namespace treadle::device::hip {

std::unique_ptr<Stream> make_stream(int ordinal);

/// As a HIP graph.
std::shared_ptr<Recording> make_recording(int ordinal, std::vector<Command> commands);

}  // namespace treadle::device::hip
