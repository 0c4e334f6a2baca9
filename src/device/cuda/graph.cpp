#include "device/cuda/graph.h"

#include <map>
#include <set>

#include "device/branches.h"
#include "device/cuda/commands.h"

namespace treadle::device::cuda {
namespace {

constexpr int first_version_with_overlapping_nodes = 12030;

template <class Handle>
using Owned = std::unique_ptr<Handle, Result (*)(Handle*)>;

Owned<CUstream_st> new_stream() {
  CUstream_st* stream = nullptr;
  check(driver().cuStreamCreate(&stream, stream_non_blocking), "creating a stream");
  return {stream, driver().cuStreamDestroy_v2};
}

/// The streams and events that a capture goes through, which must outlive it. Branch 0 is the trunk.
class Branches {
 public:
  Branches(std::span<const Command> commands, int compute_units)
      : commands_(commands), places_(place_in_branches(commands, compute_units)) {
    streams_.push_back(new_stream());
    for (const BranchPlace& place : places_) {
      awaited_.insert(place.awaited.begin(), place.awaited.end());
      if (place.branch == std::ssize(streams_)) streams_.push_back(new_stream());
    }
  }

  CUstream_st* trunk() const { return streams_.front().get(); }

  void enqueue_all(bool may_overlap) {
    const auto sides = std::span(streams_).subspan(1);
    for (const auto& side : sides) wait(side.get(), point_in(trunk()));
    std::map<size_t, CUevent_st*> points;
    std::array<bool, most_branches> follows_kernel{};
    for (size_t i = 0; i < commands_.size(); ++i) {
      const auto& [branch, awaited] = places_[i];
      CUstream_st* const stream = streams_[branch].get();
      for (const size_t earlier : awaited) wait(stream, points.at(earlier));
      if (!awaited.empty()) follows_kernel[branch] = false;
      enqueue(commands_.subspan(i, 1), stream, may_overlap, follows_kernel[branch]);
      if (awaited_.contains(i)) points[i] = point_in(stream);
    }
    for (const auto& side : sides) wait(trunk(), point_in(side.get()));
  }

 private:
  static void wait(CUstream_st* stream, CUevent_st* point) {
    check(driver().cuStreamWaitEvent(stream, point, 0), "joining branches");
  }

  CUevent_st* point_in(CUstream_st* stream) {
    CUevent_st* event = nullptr;
    check(driver().cuEventCreate(&event, event_without_timing), "creating an event");
    events_.emplace_back(event, driver().cuEventDestroy_v2);
    check(driver().cuEventRecord(event, stream), "marking a branch");
    return event;
  }

  std::span<const Command> commands_;
  std::vector<BranchPlace> places_;
  std::set<size_t> awaited_;
  std::vector<Owned<CUstream_st>> streams_;
  std::vector<Owned<CUevent_st>> events_;
};

Owned<CUgraph_st> capture(std::span<const Command> commands, int compute_units, bool may_overlap) {
  Branches branches(commands, compute_units);
  const std::lock_guard lock(Context::capture_mutex());
  check(driver().cuStreamBeginCapture_v2(branches.trunk(), capture_relaxed), "starting a graph");
  CUgraph_st* graph = nullptr;
  try {
    branches.enqueue_all(may_overlap);
  } catch (...) {
    if (driver().cuStreamEndCapture(branches.trunk(), &graph) == Result::success) driver().cuGraphDestroy(graph);
    throw;
  }
  check(driver().cuStreamEndCapture(branches.trunk(), &graph), "recording a graph");
  return {graph, driver().cuGraphDestroy};
}

}  // namespace

Graph::Graph(SharedContext context, std::vector<Command> commands, int compute_units, bool may_overlap)
    : context_(std::move(context)), commands_(std::move(commands)) {
  const Context::Scope scope(*context_);
  const auto graph =
      capture(commands_, compute_units, may_overlap && driver().version >= first_version_with_overlapping_nodes);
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
