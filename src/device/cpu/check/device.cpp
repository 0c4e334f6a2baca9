#include "device/cpu/check/device.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "base/math.h"
#include "device/cpu/check/machine.h"
#include "device/cpu/host_device.h"
#include "device/overlap.h"
#include "ir/passes/passes.h"

namespace treadle::device::cpu {
namespace {

/// Remembers which of its bytes have been written.
class TrackedAllocation : public HostAllocation {
 public:
  // The host may write to any other kind behind the device's back.
  TrackedAllocation(int64_t bytes, MemoryKind kind)
      : HostAllocation(bytes), written_(bytes, kind == MemoryKind::device ? 0 : 1) {}

  static uint8_t* written(const BufferView& view) {
    auto* tracked = dynamic_cast<TrackedAllocation*>(view.allocation.get());
    require(tracked != nullptr, "the memory belongs to another device");
    require(view.offset >= 0 && view.offset + view.bytes <= tracked->bytes(),
            "a view of {} bytes at {} leaves its allocation of {}", view.bytes, view.offset, tracked->bytes());
    return tracked->written_.data() + view.offset;
  }

 private:
  std::vector<uint8_t> written_;
};

class TrackingStream : public HostStream {
 public:
  void upload(const void* from, const BufferView& to) override {
    std::fill_n(TrackedAllocation::written(to), to.bytes, 1);
    HostStream::upload(from, to);
  }

  /// Unwritten bytes come back as 0xFF, which is NaN in every float type.
  std::shared_ptr<Completion> download(const BufferView& from, void* to) override {
    const uint8_t* written = TrackedAllocation::written(from);
    for (int64_t i = 0; i < from.bytes; ++i) {
      if (written[i] == 0) address_of(from)[i] = std::byte{0xFF};
    }
    return HostStream::download(from, to);
  }

 private:
  void execute(const Command& command) override {
    if (const auto* copy = std::get_if<Copy>(&command))
      std::copy_n(TrackedAllocation::written(copy->from), copy->from.bytes, TrackedAllocation::written(copy->to));
    if (const auto* fill = std::get_if<Fill>(&command))
      std::fill_n(TrackedAllocation::written(fill->buffer), fill->buffer.bytes, 1);
    HostStream::execute(command);
  }
};

class CheckedProgram : public HostProgram {
 public:
  CheckedProgram(const ir::Kernel& traced, const ir::Capabilities& capabilities)
      : HostProgram(Signature::of(traced)), script_(ir::lower(traced, capabilities), capabilities) {
    if (debugging(Debug::source)) log_line(to_string(script_.kernel));
  }

  void run(const Launch& launch) const override {
    with_context("kernel " + signature().name, [&] {
      check::Grid grid{script_, launch.workgroups, launch.scalars, signature().bindings(launch.scalars)};
      for (size_t i = 0; i < signature().buffers.size(); ++i) grid.globals.push_back(bind(launch, i, grid.symbols));
      check::run(grid);
    });
  }

 private:
  check::Array bind(const Launch& launch, size_t position, const sym::Bindings& symbols) const {
    const Signature::Buffer& buffer = signature().buffers[position];
    const BufferView& view = launch.buffers.at(position);
    const std::string name = formatted("buffer {}", buffer.slot);
    require<DeviceLost>(view.offset % buffer_alignment == 0, "{} starts at the misaligned offset {}", name,
                        view.offset);
    for (size_t other = 0; other < launch.buffers.size() && buffer.written; ++other) {
      require<DeviceLost>(other == position || view.bytes == 0 || launch.buffers[other].bytes == 0 ||
                              !overlap(view, launch.buffers[other]),
                          "{} is written, and overlaps buffer {}", name, signature().buffers[other].slot);
    }
    const int64_t length = std::min(evaluate(buffer.length, symbols), view.bytes * 8 / bit_width(buffer.dtype));
    if (view.bytes == 0) return {name, buffer.dtype, 0};
    return {name, buffer.dtype, length, address_of(view), TrackedAllocation::written(view), buffer.written};
  }

  check::Script script_;
};

class CheckingDevice : public HostDevice {
 public:
  using HostDevice::HostDevice;

  std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind kind) override {
    return std::make_shared<TrackedAllocation>(bytes, kind);
  }

  std::unique_ptr<Stream> create_stream() override { return std::make_unique<TrackingStream>(); }

  std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view /*compiled*/) override {
    return std::make_shared<CheckedProgram>(traced, capabilities());
  }
};

void add_ampere(ir::Capabilities& offered) {
  offered.max_workgroup_size = 1024;
  offered.max_shared_bytes = 163 << 10;
  offered.max_buffers = 32;
  offered.max_buffer_bytes = int64_t{1} << 40;
  offered.float64 = offered.multiply_high = offered.float_atomics = true;
  offered.forward_progress = offered.async_copy = true;
  if (offered.subgroup_width == 0) return;
  offered.matrix_shapes = {{16, 16, 16, DType::f16},
                           {16, 16, 16, DType::bf16},
                           {16, 16, 8, DType::f32},
                           {16, 16, 32, DType::i8, DType::i32}};
  if (offered.subgroup_width <= 32) offered.matrix_shapes.push_back({8, 8, 4, DType::f64, DType::f64});
  offered.known_fragment_layout = offered.subgroup_width == 32;
}

void add_hopper(ir::Capabilities& offered) {
  offered.max_shared_bytes = 227 << 10;
  // These are defined for subgroups of 32 alone.
  if (offered.subgroup_width != 32) return;
  offered.max_cluster_size = 16;
  offered.tensor_copy = offered.warpgroup_mma = true;
}

}  // namespace

std::shared_ptr<Device> open_checking_device(Settings& settings) {
  const std::string level = settings.take("level").value_or("hopper");
  require(level == "minimal" || level == "ampere" || level == "hopper",
          "level must be minimal, ampere or hopper, got '{}'", level);
  const int width = settings.take_integer("subgroup").value_or(level == "minimal" ? 0 : 32);
  require(width == 0 || (is_power_of_two(width) && width >= 4 && width <= 64),
          "subgroup must be 0, 4, 8, 16, 32 or 64, got {}", width);
  const int units = settings.take_integer("units").value_or(4);
  require(units >= 1, "units must be at least 1");

  ir::Capabilities offered{.compute_units = units, .subgroup_width = width};
  if (level != "minimal") add_ampere(offered);
  if (level == "hopper") add_hopper(offered);

  Description description = describe_host();
  description.name += formatted(",check,level={},subgroup={},units={}", level, width, units);
  description.product = "Checking device";
  return std::make_shared<CheckingDevice>(std::move(description), std::move(offered));
}

}  // namespace treadle::device::cpu
