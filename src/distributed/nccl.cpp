#include "distributed/nccl.h"

#include <array>
#include <set>

#include "base/error.h"
#include "device/cuda/device.h"

namespace treadle::distributed {
namespace {

using device::cuda::CudaDevice;

struct UniqueId {
  std::array<char, 128> bytes;
};

std::optional<SharedLibrary> open_nccl() {
  try {
    return SharedLibrary("libnccl.so.2");
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

/// The same for the same card, however each process numbers its devices. It is not 0.
uint64_t identity_of(const CudaDevice& gpu, const std::string& machine) {
  using enum device::cuda::DeviceAttribute;
  Digest digest = Digest().add(machine);
  for (const auto attribute : {pci_domain, pci_bus, pci_device})
    digest.add(device::cuda::attribute_of(gpu.context()->ordinal(), attribute));
  return digest.low | 1;
}

int nccl_type(DType dtype) {
  switch (dtype) {
    case DType::i32: return 2;
    case DType::u32: return 3;
    case DType::i64: return 4;
    case DType::u64: return 5;
    case DType::f32: return 7;
    case DType::f64: return 8;
    default: return 1;
  }
}

void* address_of(const device::BufferView& view) {
  return static_cast<char*>(view.allocation->address()) + view.offset;
}

}  // namespace

template <class... Arguments>
void Nccl::call(const char* name, Arguments... arguments) const {
  int (*function)(Arguments...) = nullptr;
  library_.bind(function, name);
  const int status = function(arguments...);
  if (status == 0) return;
  const char* (*explain)(int) = nullptr;
  library_.bind(explain, "ncclGetErrorString");
  fail<Error>("{} failed: {}", name, explain(status));
}

std::unique_ptr<Nccl> Nccl::connect(const Mpi& mpi, const runtime::Context& context) {
  const auto* gpu = dynamic_cast<const CudaDevice*>(&context.device());
  std::optional<SharedLibrary> library = gpu != nullptr ? open_nccl() : std::nullopt;
  const uint64_t own = library ? identity_of(*gpu, mpi.machine()) : 0;
  std::vector<uint64_t> all(mpi.size());
  mpi.run({.kind = Collective::Kind::all_gather, .count = sizeof own}, &own, all.data());
  const std::set distinct(all.begin(), all.end());
  if (!library || distinct.size() < all.size() || distinct.contains(0)) return nullptr;

  std::unique_ptr<Nccl> nccl(new Nccl(std::move(*library)));
  const device::cuda::Context::Scope scope(*gpu->context());
  UniqueId id{};
  if (mpi.rank() == 0) nccl->call("ncclGetUniqueId", &id);
  mpi.run({.kind = Collective::Kind::broadcast, .count = sizeof id}, nullptr, &id);
  nccl->ranks_ = mpi.size();
  nccl->call("ncclCommInitRank", &nccl->communicator_, mpi.size(), id, mpi.rank());
  return nccl;
}

void Nccl::run(const Collective& collective, runtime::Context& context, const device::BufferView& from,
               const device::BufferView& to) const {
  const device::cuda::Context::Scope scope(*static_cast<const CudaDevice&>(context.device()).context());
  CUstream_st* const stream = static_cast<device::cuda::CudaStream&>(context.stream()).in_order();
  const auto count = static_cast<size_t>(collective.count);
  const auto bytes = static_cast<size_t>(from.bytes);
  const int type = nccl_type(collective.dtype);
  const int operation = collective.operation == Operation::max ? 2 : collective.operation == Operation::min ? 3 : 0;
  const auto queue = [&](const char* name, auto... settings) {
    call(name, address_of(from), address_of(to), settings..., communicator_, stream);
  };
  switch (collective.kind) {
    case Collective::Kind::all_reduce: return queue("ncclAllReduce", count, type, operation);
    case Collective::Kind::reduce_scatter: return queue("ncclReduceScatter", count / ranks_, type, operation);
    case Collective::Kind::all_gather: return queue("ncclAllGather", bytes, nccl_type(DType::u8));
    default: return queue("ncclBroadcast", bytes, nccl_type(DType::u8), collective.root);
  }
}

}  // namespace treadle::distributed
