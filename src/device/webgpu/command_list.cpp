#include "device/webgpu/command_list.h"

#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "device/overlap.h"
#include "device/webgpu/foreign_shader.h"
#include "ir/legalize/fold_grid.h"

namespace treadle::device::webgpu {
namespace {

/// A binding must hold a whole number of the shader's widest vectors.
constexpr int64_t binding_granule = 16;

bool is_whole_words(const BufferView& view) { return view.offset % word_bytes == 0 && view.bytes % word_bytes == 0; }

const ForeignDispatch* as_foreign(const Launch& launch) {
  return dynamic_cast<const ForeignDispatch*>(launch.program.get());
}

bool is_written(const Launch& launch, size_t position) {
  const ForeignDispatch* foreign = as_foreign(launch);
  if (foreign == nullptr) return launch.program->signature().buffers[position].written;
  std::vector<BindingKind> kinds = foreign->shader->bindings();
  std::erase(kinds, BindingKind::uniform);
  return kinds[position] == BindingKind::read_write;
}

void append_scalars(const Launch& launch, std::string& bytes) {
  if (const ForeignDispatch* foreign = as_foreign(launch)) {
    for (const std::string& uniform : foreign->uniforms) {
      bytes += uniform;
      bytes.resize(round_up(std::ssize(bytes), buffer_alignment));
    }
  }
  for (const Scalar& scalar : launch.scalars) {
    const int width = byte_width(scalar.dtype);
    bytes.resize(round_up(std::ssize(bytes), width) + width);
    scalar.write(bytes.data() + bytes.size() - width, 0);
  }
  bytes.resize(round_up(std::ssize(bytes), buffer_alignment));
}

}  // namespace

CommandList::CommandList(WebGpuDevice& device, std::span<const Command> commands) : context_(device.context()) {
  for (const Command& command : commands) add(device, command);
  upload_scalars();
  for (size_t i = 0; i < commands_.size(); ++i) {
    if (const auto* launch = std::get_if<Launch>(&commands_[i])) {
      steps_.emplace_back(as_foreign(*launch) != nullptr ? bind_foreign(device, *launch, i) : bind(device, *launch, i));
    } else if (const auto* copy = std::get_if<Copy>(&commands_[i])) {
      steps_.emplace_back(Transfer{Memory::buffer_of(copy->from, *context_), copy->from.offset,
                                   Memory::buffer_of(copy->to, *context_), copy->to.offset, copy->from.bytes});
    } else {
      const BufferView& to = std::get<Fill>(commands_[i]).buffer;
      steps_.emplace_back(Transfer{nullptr, 0, Memory::buffer_of(to, *context_), to.offset, to.bytes});
    }
  }
}

void CommandList::add(WebGpuDevice& device, const Command& command) {
  std::vector<Launch> launches;
  if (const auto* copy = std::get_if<Copy>(&command)) {
    if (copy->from.bytes > 0 && is_whole_words(copy->from) && copy->to.offset % word_bytes == 0 &&
        copy->from.allocation != copy->to.allocation) {
      return commands_.push_back(command);
    }
    launches = device.byte_kernels().copy(*copy);
  } else if (const auto* fill = std::get_if<Fill>(&command)) {
    if (fill->buffer.bytes > 0 && is_whole_words(fill->buffer) && fill->byte == 0) return commands_.push_back(command);
    launches = device.byte_kernels().fill(*fill);
  } else {
    launches = {std::get<Launch>(command)};
  }
  for (Launch& launch : launches) {
    if (wgpu().is_browser) separate_views(device, launch);
    commands_.emplace_back(std::move(launch));
  }
}

void CommandList::separate_views(WebGpuDevice& device, Launch& launch) {
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    BufferView& view = launch.buffers[i];
    const auto is_in_the_way = [&](const BufferView& other) {
      return &other != &view && other.bytes > 0 && overlap(view, other);
    };
    if (view.bytes == 0 || std::ranges::none_of(launch.buffers, is_in_the_way) || is_written(launch, i)) continue;
    const int64_t bytes = round_up(view.bytes, word_bytes);
    const BufferView copy{device.allocate(bytes, MemoryKind::device), 0, bytes};
    commands_.emplace_back(Copy{view.slice(0, bytes), copy});
    view = copy.slice(0, view.bytes);
  }
}

void CommandList::upload_scalars() {
  std::string bytes;
  for (const Command& command : commands_) {
    scalar_offsets_.push_back(std::ssize(bytes));
    if (const auto* launch = std::get_if<Launch>(&command)) append_scalars(*launch, bytes);
  }
  scalar_offsets_.push_back(std::ssize(bytes));
  if (bytes.empty()) return;
  scalars_ = context_->create_buffer(std::ssize(bytes), api::usage::uniform | api::usage::copy_destination);
  context_->call([&] { wgpu().QueueWriteBuffer(context_->queue(), scalars_.get(), 0, bytes.data(), bytes.size()); });
}

Dispatch CommandList::bind(const WebGpuDevice& device, const Launch& launch, size_t position) const {
  const auto* pipeline = dynamic_cast<const Pipeline*>(launch.program.get());
  require(pipeline != nullptr, "a kernel was loaded on another device");
  std::vector<api::BindGroupEntry> entries;
  const auto add_entry = [&](api::Buffer buffer, int64_t offset, int64_t bytes) {
    entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                       .buffer = buffer,
                       .offset = static_cast<uint64_t>(offset),
                       .size = static_cast<uint64_t>(round_up(bytes, binding_granule))});
  };
  for (const BufferView& given : launch.buffers) {
    const BufferView view = given.bytes > 0 ? given : device.placeholder(entries.size());
    require<Unsupported>(view.bytes <= device.capabilities().max_buffer_bytes,
                         "kernel {} needs a tensor of {}, but {} binds at most {}; use a smaller batch, or another "
                         "device",
                         pipeline->signature().name, format_bytes(view.bytes), device.description().name,
                         format_bytes(device.capabilities().max_buffer_bytes));
    add_entry(Memory::buffer_of(view, *context_), view.offset, view.bytes);
  }
  const int64_t scalar_bytes = scalar_offsets_[position + 1] - scalar_offsets_[position];
  if (scalar_bytes > 0) add_entry(scalars_.get(), scalar_offsets_[position], scalar_bytes);
  const ir::Grid grid = ir::folded_grid(launch.workgroups);
  return {pipeline->handle(),
          context_->create(wgpu().DeviceCreateBindGroup,
                           {.layout = pipeline->layout(), .count = entries.size(), .entries = entries.data()}),
          {grid.columns, grid.rows, 1}};
}

Dispatch CommandList::bind_foreign(const WebGpuDevice& device, const Launch& launch, size_t position) const {
  const ForeignDispatch& foreign = *as_foreign(launch);
  std::vector<api::BindGroupEntry> entries;
  auto next_buffer = launch.buffers.begin();
  auto next_uniform = foreign.uniforms.begin();
  uint64_t uniform_offset = scalar_offsets_[position];
  for (const BindingKind kind : foreign.shader->bindings()) {
    const auto number = static_cast<uint32_t>(entries.size());
    if (kind == BindingKind::uniform) {
      entries.push_back(
          {.binding = number, .buffer = scalars_.get(), .offset = uniform_offset, .size = next_uniform->size()});
      uniform_offset += round_up(std::ssize(*next_uniform++), buffer_alignment);
      continue;
    }
    const BufferView view =
        next_buffer->bytes > 0 ? *next_buffer : device.placeholder(next_buffer - launch.buffers.begin());
    ++next_buffer;
    entries.push_back({.binding = number,
                       .buffer = Memory::buffer_of(view, *context_),
                       .offset = static_cast<uint64_t>(view.offset),
                       .size = static_cast<uint64_t>(round_up(view.bytes, word_bytes))});
  }
  const Pipeline& pipeline = foreign.shader->pipeline_for(launch.buffers);
  return {pipeline.handle(),
          context_->create(wgpu().DeviceCreateBindGroup,
                           {.layout = pipeline.layout(), .count = entries.size(), .entries = entries.data()}),
          foreign.workgroups};
}

Owned<api::CommandBuffer> CommandList::encode() const {
  Encoder encoder(*context_);
  for (const auto& step : steps_) std::visit([&](const auto& action) { encoder.add(action); }, step);
  return encoder.finish();
}

void CommandList::replay() {
  const std::scoped_lock lock(mutex_);
  context_->submit(encoded_ahead_ ? std::move(encoded_ahead_) : encode());
  encoded_ahead_ = encode();
}

}  // namespace treadle::device::webgpu
