#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "device/program.h"
#include "ir/capabilities.h"

// All that the rest of Treadle knows of a device. Devices may be called from many threads; a stream, from one at a
// time.
namespace treadle::device {

/// Every view that a kernel is given starts on a multiple of this in its allocation, and may be padded up to one.
constexpr int64_t buffer_alignment = 256;

enum class MemoryKind : uint8_t { device, pinned, managed };

/// Memory from the driver. Destroying it is safe while queued work still uses it.
class Allocation {
 public:
  explicit Allocation(int64_t bytes) : bytes_(bytes) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  virtual ~Allocation() = default;

  int64_t bytes() const { return bytes_; }
  /// The address that the device knows it by, where it has addresses.
  virtual void* address() const { return nullptr; }

 private:
  int64_t bytes_;
};

struct BufferView {
  std::shared_ptr<Allocation> allocation;
  int64_t offset = 0;
  int64_t bytes = 0;

  BufferView slice(int64_t from, int64_t size) const { return {allocation, offset + from, size}; }
};

/// Buffers and scalars are in the order of the program's signature. There is at least one workgroup.
struct Launch {
  std::shared_ptr<const Program> program;
  int64_t workgroups = 1;
  std::vector<BufferView> buffers;
  std::vector<Scalar> scalars;
  /// It belongs to the same run of a plan as the command before, and may pass those of the run that it does not need.
  bool continues_run = false;
};

struct Copy {
  BufferView from;
  BufferView to;
};

struct Fill {
  BufferView buffer;
  uint8_t byte = 0;
};

using Command = std::variant<Launch, Copy, Fill>;

/// Commands that were prepared once, to be replayed cheaply. It keeps what they use alive.
class Recording {
 public:
  virtual ~Recording() = default;
};

/// A point in a stream. A browser cannot block, so only the public API and the executor wait for one.
class Completion {
 public:
  virtual ~Completion() = default;

  virtual bool is_done() = 0;
  /// Throws what went wrong on the device before this point.
  virtual void wait() = 0;
  /// Device time from a timed mark to this one, once both are done.
  virtual double seconds_since(Completion& earlier) = 0;
};

/// Runs work in the order that it was given.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void submit(std::span<const Command> commands) = 0;
  virtual void replay(const std::shared_ptr<Recording>& recording) = 0;

  /// `from` may be reused as soon as this returns.
  virtual void upload(const void* from, const BufferView& to) = 0;
  /// `to` is filled by the time that waiting for the completion returns.
  virtual std::shared_ptr<Completion> download(const BufferView& from, void* to) = 0;

  virtual std::shared_ptr<Completion> mark(bool timed) = 0;
  /// Makes later work wait for a point of another stream, while the host goes on. False if it cannot.
  virtual bool follow(const Completion& /*point*/) { return false; }
};

struct Description {
  std::string name;     ///< What it is opened by, such as "cuda:0".
  std::string product;  ///< Such as "NVIDIA H100".
  std::string driver;
  int64_t memory_bytes = 0;
  bool is_software = false;  ///< A rasteriser that only imitates a GPU.
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const Description& description() const = 0;
  virtual const ir::Capabilities& capabilities() const = 0;
  /// It has been lost, and opening it again can give one that works.
  virtual bool needs_reopening() const { return false; }

  /// Throws `OutOfMemory`, or `Unsupported` for a kind that the device lacks.
  virtual std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind kind) = 0;
  virtual std::unique_ptr<Stream> create_stream() = 0;
  virtual std::shared_ptr<Recording> record(std::vector<Command> commands) = 0;

  /// Everything besides the kernel and Treadle's build that `compile` depends on. Empty if nothing is worth caching.
  virtual std::string compiler_identity() const = 0;
  /// Runs the passes and the emitter on a traced kernel, and gives the bytes to cache.
  virtual std::string compile(const ir::Kernel& traced) = 0;
  virtual std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view compiled) = 0;
};

}  // namespace treadle::device
