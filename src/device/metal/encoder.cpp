#include "device/metal/encoder.h"

#include "base/math.h"
#include "codegen/metal/metal.h"
#include "ir/trace.h"

namespace treadle::device::metal {
namespace {

using kernel::Builder;
using kernel::Index;

constexpr int byte_workgroup_size = 256;

struct Range {
  Unsigned start;
  Unsigned length;
};

Index byte_count() { return sym::symbol("count"); }

/// Each invocation stores one byte of the first buffer.
std::shared_ptr<const Program> byte_program(Object* gpu, std::string_view name,
                                            FunctionRef<kernel::Value(const Builder&)> byte) {
  const ir::Capabilities capabilities = codegen::metal::apple_capabilities();
  const ir::Kernel traced =
      ir::trace(name, {ceil_div(byte_count(), byte_workgroup_size), byte_workgroup_size}, DType::i64, capabilities,
                [&](const Builder& k) {
                  const kernel::Buffer to = k.global(0, DType::u8, byte_count());
                  k.when(k.global_index() < byte_count(), [&] { to.store(k.global_index(), byte(k)); });
                });
  return std::make_shared<MetalProgram>(gpu, traced, codegen::metal::generate(traced, capabilities));
}

bool is_whole_words(const BufferView& view) { return view.offset % 4 == 0 && view.bytes % 4 == 0; }

/// Keeps one encoder open for as long as the commands are of its kind.
class Encoders {
 public:
  explicit Encoders(Object* command_buffer) : command_buffer_(command_buffer) {}
  Encoders(const Encoders&) = delete;
  Encoders& operator=(const Encoders&) = delete;
  ~Encoders() { end(); }

  void add(const Launch& launch) { static_cast<const MetalProgram&>(*launch.program).encode(launch, open(true)); }

  void add(const Copy& copy) {
    send(open(false), "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", Buffer::of(copy.from),
         static_cast<Unsigned>(copy.from.offset), Buffer::of(copy.to), static_cast<Unsigned>(copy.to.offset),
         static_cast<Unsigned>(copy.from.bytes));
  }

  void add(const Fill& fill) {
    send(open(false), "fillBuffer:range:value:", Buffer::of(fill.buffer),
         Range{static_cast<Unsigned>(fill.buffer.offset), static_cast<Unsigned>(fill.buffer.bytes)}, fill.byte);
  }

 private:
  Object* open(bool computes) {
    if (current_ != nullptr && computes == computes_) return current_;
    end();
    computes_ = computes;
    return current_ = send<Object*>(command_buffer_, computes ? "computeCommandEncoder" : "blitCommandEncoder");
  }

  void end() {
    if (current_ != nullptr) send(current_, "endEncoding");
  }

  Object* command_buffer_;
  Object* current_ = nullptr;
  bool computes_ = false;
};

}  // namespace

Launch ByteKernels::launch_for(const Copy& copy) {
  const std::lock_guard lock(mutex_);
  if (!copying_) {
    copying_ = byte_program(gpu_.get(), "copy_bytes", [](const Builder& k) {
      return k.global(1, DType::u8, byte_count()).load(k.global_index());
    });
  }
  return {copying_,
          ceil_div(copy.from.bytes, byte_workgroup_size),
          {copy.to, copy.from},
          {Scalar::from_integer(DType::i64, copy.from.bytes)}};
}

Launch ByteKernels::launch_for(const Fill& fill) {
  const std::lock_guard lock(mutex_);
  if (!filling_)
    filling_ = byte_program(gpu_.get(), "fill_bytes", [](const Builder& k) { return k.scalar("byte", DType::u32); });
  return {filling_,
          ceil_div(fill.buffer.bytes, byte_workgroup_size),
          {fill.buffer},
          {Scalar::from_integer(DType::u32, fill.byte), Scalar::from_integer(DType::i64, fill.buffer.bytes)}};
}

void encode(std::span<const Command> commands, Object* command_buffer, ByteKernels& byte_kernels) {
  Encoders encoders(command_buffer);
  for (const Command& command : commands) {
    if (const auto* launch = std::get_if<Launch>(&command)) {
      encoders.add(*launch);
    } else if (const auto* copy = std::get_if<Copy>(&command); copy != nullptr && copy->from.bytes > 0) {
      is_whole_words(copy->from) && is_whole_words(copy->to) ? encoders.add(*copy)
                                                             : encoders.add(byte_kernels.launch_for(*copy));
    } else if (const auto* fill = std::get_if<Fill>(&command); fill != nullptr && fill->buffer.bytes > 0) {
      is_whole_words(fill->buffer) ? encoders.add(*fill) : encoders.add(byte_kernels.launch_for(*fill));
    }
  }
}

}  // namespace treadle::device::metal
