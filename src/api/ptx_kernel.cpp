#include <algorithm>
#include <limits>

#include "api/arguments.h"
#include "base/error.h"
#include "codegen/ptx/entries.h"
#include "device/cuda/commands.h"
#include "device/cuda/function.h"
#include "device/cuda/memory.h"
#include "lazy/variable.h"
#include "treadle/kernel.h"

namespace treadle {
namespace {

namespace cuda = device::cuda;
using Bytes = std::vector<std::byte>;
using ParameterKind = ptx::Parameter::Kind;

ptx::Entry find_entry(const std::string& text, std::string_view name) {
  require(text.find('\0') == std::string::npos, "PTX is text, but this has a null byte");
  const std::vector<ptx::Entry> entries = ptx::read_entries(text);
  require(!entries.empty(), "the PTX has no .entry");
  std::vector<std::string> names;
  for (const ptx::Entry& entry : entries) {
    if (entry.name == name || (name.empty() && entries.size() == 1)) return entry;
    names.push_back(entry.name);
  }
  fail("the entry must be one of {}, got '{}'", names, name);
}

Bytes low_bytes(uint64_t bits, int64_t count) {
  const auto all = std::as_bytes(std::span(&bits, 1));
  return {all.begin(), all.begin() + count};
}

/// Compilers declare signed integers as unsigned, and often floats as bits, so the number itself has a say.
DType type_for(const ptx::Parameter& parameter, const Number& number) {
  const bool is_real = parameter.kind == ParameterKind::real ||
                       (parameter.kind == ParameterKind::untyped && std::holds_alternative<double>(number.value));
  const auto* integer = std::get_if<int64_t>(&number.value);
  const char letter = is_real ? 'f' : integer != nullptr && *integer < 0 ? 'i' : 'u';
  const auto dtype = parse_dtype(formatted("{}{}", letter, parameter.bytes * 8));
  require(dtype.has_value(), "no such number has {} bytes", parameter.bytes);
  return *dtype;
}

Bytes encode(const ptx::Parameter& parameter, const PtxArgument& argument) {
  if (const auto* bytes = std::get_if<Bytes>(&argument)) {
    require(std::ssize(*bytes) == parameter.bytes, "expected {} bytes, got {}", parameter.bytes, bytes->size());
    return *bytes;
  }
  require(parameter.kind != ParameterKind::structure, "expected the {} bytes of a structure", parameter.bytes);
  if (const auto* tensor = std::get_if<Tensor>(&argument)) {
    require(parameter.kind != ParameterKind::real && parameter.bytes == 8, "expected a number, got a tensor");
    return low_bytes(cuda::pointer_to(api::view_of(*tensor)), 8);
  }
  require(parameter.kind != ParameterKind::pointer, "expected a tensor, got a number");
  const auto& number = std::get<Number>(argument);
  return low_bytes(api::to_scalar(number, type_for(parameter, number)).bits, parameter.bytes);
}

cuda::Extent checked(std::string_view what, const Extent& extent, int64_t least, const Extent& most) {
  const std::array sizes{extent.x, extent.y, extent.z};
  const std::array limits{most.x, most.y, most.z};
  cuda::Extent result{};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    require(sizes[axis] >= least && sizes[axis] <= limits[axis], "the {} must be from {} to {}, got {}", what, least,
            limits, sizes);
    result[axis] = sizes[axis];
  }
  return result;
}

}  // namespace

struct PtxKernel::State {
  std::shared_ptr<runtime::Context> context;
  ptx::Entry entry;
  cuda::Function function;
  int max_threads = function.attribute(cuda::FunctionAttribute::max_threads);
  int static_shared_bytes = function.attribute(cuda::FunctionAttribute::static_shared_bytes);

  std::string name() const { return "kernel " + entry.name; }

  cuda::Geometry geometry_of(const PtxLaunch& launch) const {
    const ir::Capabilities& has = context->capabilities();
    const int64_t ranks = has.max_cluster_size;
    const int64_t room = has.max_shared_bytes - static_shared_bytes;
    const cuda::Geometry geometry{checked("grid", launch.grid, 0, {std::numeric_limits<int32_t>::max(), 65535, 65535}),
                                  checked("block", launch.block, 1, {1024, 1024, 64}),
                                  checked("cluster", launch.cluster, 1, {ranks, ranks, ranks}),
                                  static_cast<uint32_t>(launch.shared_bytes), launch.cooperative};
    require(std::cmp_less_equal(cuda::volume(geometry.block), max_threads),
            "its blocks take at most {} threads, got {}", max_threads, geometry.block);
    require(launch.shared_bytes >= 0 && launch.shared_bytes <= room,
            "it can have 0 to {} bytes of dynamic shared memory, got {}", room, launch.shared_bytes);
    for (size_t axis = 0; axis < geometry.grid.size(); ++axis) {
      require(geometry.grid[axis] % geometry.cluster[axis] == 0, "the grid {} does not make whole clusters of {}",
              geometry.grid, geometry.cluster);
    }
    function.permit(geometry);
    return geometry;
  }

  std::vector<Bytes> encode_all(const std::vector<PtxArgument>& arguments) const {
    std::vector<Bytes> encoded;
    for (const ptx::Parameter& parameter : entry.parameters) {
      const size_t i = encoded.size();
      encoded.push_back(with_context(formatted("argument {} ({})", i, parameter.name),
                                     [&] { return encode(parameter, arguments[i]); }));
    }
    return encoded;
  }
};

PtxKernel::PtxKernel(const Device& device, const std::string& ptx, std::string_view entry) {
  const cuda::SharedContext& gpu = api::cuda_device(*device.context(), "PTX").context();
  const ptx::Entry found = find_entry(ptx, entry);
  state_ = std::make_shared<State>(State{device.context(), found, {gpu, cuda::assemble(*gpu, ptx), found.name}});
}

void PtxKernel::launch(const PtxLaunch& launch, const std::vector<PtxArgument>& arguments) const {
  with_context(state_->name(), [&] {
    const size_t expected = state_->entry.parameters.size();
    require(arguments.size() == expected, "it takes {} arguments, got {}", expected, arguments.size());
    std::vector<Tensor> tensors;
    for (const PtxArgument& argument : arguments) {
      if (const auto* tensor = std::get_if<Tensor>(&argument)) tensors.push_back(*tensor);
    }
    runtime::Context& stream = api::common_stream(*state_->context, tensors);
    const cuda::Geometry geometry = state_->geometry_of(launch);
    // PTX does not say which of them it writes.
    for (const Tensor& tensor : tensors) lazy::prepare_for_writing(tensor);
    auto enqueue = [state = state_, geometry, encoded = state_->encode_all(arguments)](CUstream_st* handle) mutable {
      std::vector<void*> pointers;
      for (Bytes& bytes : encoded) pointers.push_back(bytes.data());
      state->function.launch(geometry, pointers.data(), handle, false);
    };
    if (std::ranges::count(geometry.grid, 0U) != 0) return;
    const device::Command command = cuda::native_command(std::move(enqueue));
    api::submit(stream, {&command, 1}, tensors);
  });
}

int PtxKernel::occupancy(const PtxLaunch& launch) const {
  return with_context(state_->name(), [&] {
    PtxLaunch one_cluster = launch;
    one_cluster.grid = launch.cluster;
    return state_->function.occupancy(state_->geometry_of(one_cluster));
  });
}

}  // namespace treadle
