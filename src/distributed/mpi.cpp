#include "distributed/mpi.h"

#include <array>

#include "base/error.h"

namespace treadle::distributed {
namespace {

SharedLibrary open_mpi() {
  try {
    return SharedLibrary("libmpi.so.40");
  } catch (const Unsupported& error) {
    fail<Unsupported>("several ranks need Open MPI ({}); install it, as openmpi-bin on Debian and Ubuntu",
                      error.what());
  }
}

std::string type_name(DType dtype) {
  if (is_float(dtype)) return dtype == DType::f32 ? "float" : "double";
  return formatted("{}_t", dtype);
}

}  // namespace

template <class... Arguments>
void Mpi::call(const char* name, Arguments... arguments) const {
  int (*function)(Arguments...) = nullptr;
  library_.bind(function, name);
  const int status = function(arguments...);
  require<Error>(status == 0, "{} failed with status {}", name, status);
}

void* Mpi::handle(const std::string& name) const {
  void* address = library_.find(("ompi_mpi_" + name).c_str());
  require<Unsupported>(address != nullptr, "this MPI has no {}; Open MPI 3 or later is needed", name);
  return address;
}

Mpi::Mpi() : library_(open_mpi()) {
  int has_started = 0;
  call("MPI_Initialized", &has_started);
  is_ours_ = has_started == 0;
  constexpr int one_thread_at_a_time = 2;
  int provided = 0;
  if (is_ours_) call<int*, char***>("MPI_Init_thread", nullptr, nullptr, one_thread_at_a_time, &provided);
  call("MPI_Comm_dup", handle("comm_world"), &communicator_);
  call("MPI_Comm_rank", communicator_, &rank_);
  call("MPI_Comm_size", communicator_, &size_);
}

std::string Mpi::machine() const {
  std::array<char, 1024> name{};
  int length = 0;
  call("MPI_Get_processor_name", name.data(), &length);
  return name.data();
}

void Mpi::run(const Collective& collective, const void* from, void* to) const {
  using enum Collective::Kind;
  const bool reduces = collective.kind == all_reduce || collective.kind == reduce_scatter;
  const int64_t items = reduces ? collective.count : byte_size(collective.dtype, collective.count);
  require<Unsupported>(items <= INT32_MAX, "MPI takes fewer than 2^31 {} at once, got {}",
                       reduces ? "elements" : "bytes", items);
  const auto count = static_cast<int>(items);
  void* const type = handle(reduces ? type_name(collective.dtype) : "byte");
  void* const operation = handle(collective.operation == Operation::max   ? "op_max"
                                 : collective.operation == Operation::min ? "op_min"
                                                                          : "op_sum");
  switch (collective.kind) {
    case all_reduce: return call("MPI_Allreduce", from, to, count, type, operation, communicator_);
    case reduce_scatter:
      return call("MPI_Reduce_scatter_block", from, to, count / size_, type, operation, communicator_);
    case all_gather: return call("MPI_Allgather", from, count, type, to, count, type, communicator_);
    default: return call("MPI_Bcast", to, count, type, collective.root, communicator_);
  }
}

bool Mpi::is_running() const {
  int has_finished = 0;
  call("MPI_Finalized", &has_finished);
  return has_finished == 0;
}

void Mpi::finish() const {
  if (is_ours_) call("MPI_Finalize");
}

}  // namespace treadle::distributed
