#include "runtime/context.h"

#include <utility>

#include "base/error.h"
#include "base/fork.h"
#include "base/system.h"
#include "device/registry.h"

namespace treadle::runtime {

std::shared_ptr<Context> Context::open(std::string_view name) {
  if (name.empty()) return open(environment("TREADLE_DEVICE").value_or("auto"));
  claim_process();
  static std::mutex mutex;
  // Never destroyed: drivers may already be gone when the process runs its destructors.
  static auto& by_name = *new std::map<std::string, std::shared_ptr<Context>, std::less<>>;
  const std::lock_guard lock(mutex);
  const auto works = [](const std::shared_ptr<Context>& context) {
    return context && !context->device().needs_reopening();
  };
  if (const auto found = by_name.find(name); found != by_name.end() && works(found->second)) return found->second;

  auto device = device::open(name);
  const std::string_view settings = name.substr(std::min(name.find(','), name.size()));
  std::shared_ptr<Context>& context = by_name[device->description().name + std::string(settings)];
  if (!works(context)) context = std::make_shared<Context>(std::move(device));
  return by_name[std::string(name)] = context;
}

Context::Context(std::shared_ptr<device::Device> device)
    : device_(std::move(device)),
      memory_(std::make_shared<MemoryPool>(device_)),
      kernels_(std::make_shared<KernelCache>(device_)),
      stream_(device_->create_stream()) {}

Context::Context(const Context& sibling, std::unique_ptr<device::Stream> stream)
    : device_(sibling.device_),
      memory_(std::make_shared<MemoryPool>(device_)),
      kernels_(sibling.kernels_),
      stream_(std::move(stream)) {}

void Context::submit(std::span<const device::Command> commands, std::span<const Buffer> buffers) {
  const auto held = lock();
  if (!capturing_) return stream_->submit(commands);
  capturing_->commands.insert(capturing_->commands.end(), commands.begin(), commands.end());
  capturing_->buffers.insert(capturing_->buffers.end(), buffers.begin(), buffers.end());
}

Buffer Context::upload(const void* data, int64_t bytes) {
  const auto held = lock();
  Buffer buffer = memory_->allocate(bytes);
  if (bytes > 0) stream_->upload(data, buffer.view);
  return buffer;
}

void Context::download(const device::BufferView& from, void* to) {
  if (from.bytes == 0) return synchronize();
  auto held = lock();
  require(!capturing_, "a tensor cannot be read while work is being recorded");
  const auto completion = stream_->download(from, to);
  held.unlock();
  wait_and_check(*completion);
}

void Context::synchronize() {
  auto held = lock();
  const auto completion = stream_->mark(false);
  held.unlock();
  wait_and_check(*completion);
}

void Context::wait_and_check(device::Completion& completion) {
  completion.wait();
  if (!status_watched_) return;
  const auto held = lock();
  status_watched_ = false;
  uint32_t code = 0;
  stream_->download(status_word().view, &code)->wait();
  if (code == 0) return;
  stream_->submit(std::vector<device::Command>{device::Fill{status_word_.view}});
  fail("{}", faults_.at(code));
}

std::shared_ptr<Captured> Context::capture(FunctionRef<void()> work) {
  const auto held = lock();
  require(!capturing_, "work is already being recorded on {}", device_->description().name);
  auto captured = capturing_ = std::make_shared<Captured>(Captured{.context = shared_from_this()});
  try {
    work();
  } catch (...) {
    capturing_ = nullptr;
    throw;
  }
  capturing_ = nullptr;
  captured->recording = device_->record(std::exchange(captured->commands, {}));
  return captured;
}

const Buffer& Context::status_word() {
  const auto held = lock();
  constexpr uint32_t no_fault = 0;
  if (!status_word_.lease) status_word_ = upload(&no_fault, sizeof no_fault);
  return status_word_;
}

uint32_t Context::fault_code(std::string_view message) { return static_cast<uint32_t>(Digest().add(message).low) | 1; }

void Context::register_fault(const std::string& message) {
  const auto held = lock();
  faults_[fault_code(message)] = message;
}

std::shared_ptr<const Buffer> Context::find_constant(const Digest& key) {
  const auto held = lock();
  const auto found = constants_.find(key);
  return found != constants_.end() ? found->second.lock() : nullptr;
}

void Context::share_constant(const Digest& key, const std::shared_ptr<const Buffer>& buffer) {
  const auto held = lock();
  // Sweeping only when the table would grow keeps this constant time on average.
  if (constants_.size() + 1 >= constants_.bucket_count()) {
    std::erase_if(constants_, [](const auto& entry) { return entry.second.expired(); });
    constants_.reserve(2 * constants_.size());
  }
  constants_[key] = buffer;
}

}  // namespace treadle::runtime
