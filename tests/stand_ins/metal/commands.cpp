#include "stand_ins/metal/commands.h"

#include <array>
#include <cstring>

#include "stand_ins/common/memory.h"
#include "stand_ins/common/work_queue.h"
#include "stand_ins/metal/library.h"

namespace stand_in::metal {
namespace {

struct Size {
  Unsigned width, height, depth;
};

struct Range {
  Unsigned start, length;
};

struct CommandBuffer : Object {
  explicit CommandBuffer(std::shared_ptr<WorkQueue> owner) : queue(std::move(owner)) {}

  const Methods& methods() const override {
    static const Methods table{{"computeCommandEncoder", method<&CommandBuffer::compute_encoder>()},
                               {"blitCommandEncoder", method<&CommandBuffer::blit_encoder>()},
                               {"commit", method<&CommandBuffer::commit>()},
                               {"status", method<&CommandBuffer::status>()},
                               {"waitUntilCompleted", method<&CommandBuffer::wait>()},
                               {"GPUEndTime", method<&CommandBuffer::end_time>()}};
    return table;
  }

  Object* compute_encoder();
  Object* blit_encoder();

  void commit() {
    expect(!is_encoding && position == 0, "a command buffer has an open encoder, or was committed already");
    position = queue->push([self = retained<CommandBuffer>(this)] {
      for (const auto& command : self->commands) command();
      if (!self->commands.empty()) self->seconds = static_cast<double>(nanoseconds()) * 1e-9;
      self->commands.clear();
    });
  }

  Unsigned status() { return position == 0 ? 0 : queue->poll(position) ? 4 : 2; }
  void wait() { queue->run_until(position); }
  double end_time() { return seconds; }

  std::shared_ptr<WorkQueue> queue;
  std::vector<std::function<void()>> commands;
  bool is_encoding = false;
  int64_t position = 0;
  double seconds = 0;
};

struct Encoder : Object {
  explicit Encoder(CommandBuffer* owner) : buffer(retained<CommandBuffer>(owner)) {
    expect(!buffer->is_encoding, "a command buffer has two open encoders");
    buffer->is_encoding = true;
  }

  void end() {
    buffer->is_encoding = false;
    buffer = nullptr;
  }

  void add(std::function<void()> command) const {
    expect(buffer != nullptr, "an encoder is used after its end");
    buffer->commands.push_back(std::move(command));
  }

  std::shared_ptr<CommandBuffer> buffer;
};

/// The pointer keeps the buffer.
std::shared_ptr<char> bytes_in(Object* object, Unsigned offset, Unsigned length) {
  const auto buffer = retained<Buffer>(object);
  expect(buffer && offset + length <= buffer->length, "a range lies outside its buffer");
  return {buffer, buffer->address + offset};
}

struct BlitEncoder : Encoder {
  using Encoder::Encoder;

  const Methods& methods() const override {
    static const Methods table{
        {"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", method<&BlitEncoder::copy>()},
        {"fillBuffer:range:value:", method<&BlitEncoder::fill>()},
        {"endEncoding", method<&Encoder::end>()}};
    return table;
  }

  static std::shared_ptr<char> words_in(Object* buffer, Unsigned offset, Unsigned length) {
    expect(offset % 4 == 0 && length % 4 == 0 && length > 0, "a blit is not of whole words");
    return bytes_in(buffer, offset, length);
  }

  void copy(Object* source, Unsigned source_offset, Object* target, Unsigned target_offset, Unsigned bytes) {
    add([from = words_in(source, source_offset, bytes), to = words_in(target, target_offset, bytes), bytes] {
      std::memcpy(to.get(), from.get(), bytes);
    });
  }

  void fill(Object* target, Range range, uint8_t byte) {
    add([to = words_in(target, range.start, range.length), range, byte] { std::memset(to.get(), byte, range.length); });
  }
};

struct ComputeEncoder : Encoder {
  using Encoder::Encoder;

  const Methods& methods() const override {
    static const Methods table{{"setComputePipelineState:", method<&ComputeEncoder::set_pipeline>()},
                               {"setBuffer:offset:atIndex:", method<&ComputeEncoder::set_buffer>()},
                               {"setBytes:length:atIndex:", method<&ComputeEncoder::set_bytes>()},
                               {"dispatchThreadgroups:threadsPerThreadgroup:", method<&ComputeEncoder::dispatch>()},
                               {"endEncoding", method<&Encoder::end>()}};
    return table;
  }

  void set_pipeline(Object* state) { pipeline = retained<Library>(state); }
  void set_buffer(Object* object, Unsigned offset, Unsigned slot) { bound.at(slot) = bytes_in(object, offset, 1); }

  void set_bytes(const void* bytes, Unsigned length, Unsigned slot) {
    expect(length <= 4096, "setBytes takes 4 KiB at most");
    const auto copy =
        std::make_shared<std::vector<char>>(static_cast<const char*>(bytes), static_cast<const char*>(bytes) + length);
    bound.at(slot) = {copy, copy->data()};
  }

  void dispatch(Size groups, Size size) {
    expect(groups.height * groups.depth * size.height * size.depth == 1 && size.width <= pipeline->max_threads(),
           "a dispatch does not fit its pipeline");
    for (const int slot : pipeline->slots) expect(bound.at(slot) != nullptr, "a buffer of the kernel is not bound");
    const Grid grid{static_cast<unsigned>(groups.width), static_cast<unsigned>(size.width), 32};
    add([entry = pipeline->entry, buffers = bound, grid] {
      std::vector<void*> addresses;
      for (const auto& bytes : buffers) addresses.push_back(bytes.get());
      run_grid(entry, addresses.data(), grid);
    });
  }

  std::shared_ptr<Library> pipeline;
  std::array<std::shared_ptr<char>, 31> bound;
};

Object* CommandBuffer::compute_encoder() { return autorelease(new ComputeEncoder(this)); }
Object* CommandBuffer::blit_encoder() { return autorelease(new BlitEncoder(this)); }

struct CommandQueue : Object {
  ~CommandQueue() override { work->run_until(work->end()); }

  const Methods& methods() const override {
    static const Methods table{{"commandBuffer", method<&CommandQueue::command_buffer>()}};
    return table;
  }

  Object* command_buffer() { return autorelease(new CommandBuffer(work)); }

  std::shared_ptr<WorkQueue> work = std::make_shared<WorkQueue>();
};

}  // namespace

Buffer::~Buffer() { release(address); }

const Object::Methods& Buffer::methods() const {
  static const Methods table{{"contents", method<&Buffer::contents>()}};
  return table;
}

Object* new_command_queue() { return new CommandQueue; }

}  // namespace stand_in::metal
