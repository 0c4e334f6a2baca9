#include "device/cuda/graph.h"

#include "device/cuda/commands.h"

namespace treadle::device::cuda {
namespace {

constexpr int first_version_with_overlapping_nodes = 12030;

template <class Handle>
using Owned = std::unique_ptr<Handle, Result (*)(Handle*)>;

Owned<CUgraph_st> capture(std::span<const Command> commands, bool may_overlap) {
  CUstream_st* stream = nullptr;
  check(driver().cuStreamCreate(&stream, stream_non_blocking), "creating a stream");
  const Owned<CUstream_st> owner(stream, driver().cuStreamDestroy_v2);
  const std::lock_guard lock(Context::capture_mutex());
  check(driver().cuStreamBeginCapture_v2(stream, capture_relaxed), "starting a graph");
  CUgraph_st* graph = nullptr;
  try {
    bool follows_kernel = false;
    enqueue(commands, stream, may_overlap, follows_kernel);
  } catch (...) {
    if (driver().cuStreamEndCapture(stream, &graph) == Result::success) driver().cuGraphDestroy(graph);
    throw;
  }
  check(driver().cuStreamEndCapture(stream, &graph), "recording a graph");
  return {graph, driver().cuGraphDestroy};
}

}  // namespace

Graph::Graph(SharedContext context, std::vector<Command> commands, bool may_overlap)
    : context_(std::move(context)), commands_(std::move(commands)) {
  const Context::Scope scope(*context_);
  const auto graph = capture(commands_, may_overlap && driver().version >= first_version_with_overlapping_nodes);
  check(driver().cuGraphInstantiateWithFlags(&executable_, graph.get(), 0), "preparing a graph");
}

Graph::~Graph() {
  context_->release([&] { driver().cuGraphExecDestroy(executable_); });
}

void Graph::launch(CUstream_st* stream) const {
  const std::lock_guard lock(launch_mutex_);
  check(driver().cuGraphLaunch(executable_, stream), "launching a graph");
}

}  // namespace treadle::device::cuda
