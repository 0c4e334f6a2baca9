#pragma once

#include "device/metal/encoder.h"

namespace treadle::device::metal {

std::unique_ptr<Stream> make_stream(Owned gpu, std::shared_ptr<ByteKernels> byte_kernels);

/// A command buffer runs only once, so the commands are encoded again at each replay.
std::shared_ptr<Recording> make_recording(std::vector<Command> commands);

}  // namespace treadle::device::metal
