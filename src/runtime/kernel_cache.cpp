#include "runtime/kernel_cache.h"

#include <chrono>

#include "base/error.h"
#include "base/log.h"
#include "base/system.h"

namespace treadle::runtime {

std::shared_ptr<const device::Program> KernelCache::get(const ir::Kernel& traced) {
  const Digest key = digest_of(traced);
  std::unique_lock table_lock(mutex_);
  Entry& entry = entries_[key];
  table_lock.unlock();

  const std::lock_guard lock(entry.mutex);
  if (!entry.program) entry.program = with_context("kernel " + traced.name, [&] { return load(traced, key); });
  return entry.program;
}

std::shared_ptr<const device::Program> KernelCache::load(const ir::Kernel& traced, Digest key) {
  const std::string compiler = device_->compiler_identity();
  const bool on_disk = !compiler.empty() && !build_id().empty() && !debugging(Debug::ir);
  key.add(compiler).add(build_id());
  if (const auto cached = on_disk ? disk_.read(key) : std::nullopt) {
    ++read_from_disk_;
    return device_->load(traced, *cached);
  }

  const auto start = std::chrono::steady_clock::now();
  const std::string binary = device_->compile(traced);
  auto program = device_->load(traced, binary);
  ++compiled_;
  if (on_disk) disk_.write(key, binary);
  if (debugging(Debug::compiles)) {
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    log_line(formatted("compiled {} in {:.1f} ms", traced.name, taken.count()));
  }
  return program;
}

}  // namespace treadle::runtime
