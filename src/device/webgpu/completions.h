#pragma once

#include "device/device.h"
#include "device/webgpu/context.h"

namespace treadle::device::webgpu {

/// The point after all that has been submitted. Without timestamps, a timed one waits and reads the host's clock.
std::shared_ptr<Completion> make_mark(const std::shared_ptr<const Context>& context, bool timed);

/// Starts to copy `from` to the host.
std::shared_ptr<Completion> start_download(const std::shared_ptr<const Context>& context, const BufferView& from,
                                           void* to);

}  // namespace treadle::device::webgpu
