#pragma once

namespace treadle {

/// Call before using a device. Drivers, threads and their locks do not survive `fork`, so this throws `Unsupported` in
/// a process that was forked from one that had called it.
void claim_process();

}  // namespace treadle
