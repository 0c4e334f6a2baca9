#include "device/cuda/context.h"

namespace treadle::device::cuda {
namespace {

int device_at(int ordinal) {
  int device = 0;
  check(driver().cuDeviceGet(&device, ordinal), "finding the GPU");
  return device;
}

void pop_context() {
  CUctx_st* popped = nullptr;
  driver().cuCtxPopCurrent_v2(&popped);
}

}  // namespace

int attribute_of(int ordinal, DeviceAttribute attribute) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, device_at(ordinal)), "describing the GPU");
  return value;
}

Context::Context(int ordinal) : ordinal_(ordinal), device_(device_at(ordinal)) {
  check(driver().cuDevicePrimaryCtxRetain(&handle_, device_), "opening the GPU");
}

Context::~Context() { driver().cuDevicePrimaryCtxRelease_v2(device_); }

Context::Scope::Scope(const Context& context) {
  check(driver().cuCtxPushCurrent_v2(context.handle_), "selecting the GPU");
}

Context::Scope::~Scope() { pop_context(); }

void Context::release(FunctionRef<void()> destroy) const noexcept {
  if (driver().cuCtxPushCurrent_v2(handle_) != Result::success) return;
  destroy();
  pop_context();
}

void Context::release_when_idle(FunctionRef<void()> destroy) const noexcept {
  const std::lock_guard lock(capture_mutex());
  release([&] {
    driver().cuCtxSynchronize();
    destroy();
  });
}

std::mutex& Context::capture_mutex() {
  // Never destroyed, since memory may be released while the process exits.
  static auto* const mutex = new std::mutex;
  return *mutex;
}

}  // namespace treadle::device::cuda
