#pragma once

namespace treadle::device {

/// Once the process is ending, drivers and layers may be gone already, and nothing is worth giving back to them.
bool is_exiting();

/// Call this after opening a device, so that `is_exiting` turns true before its driver's own exit handlers run.
void watch_for_exit();

}  // namespace treadle::device
