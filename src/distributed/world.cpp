#include "distributed/world.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/fork.h"
#include "base/log.h"

namespace treadle::distributed {
namespace {

using Kind = Collective::Kind;

struct Intent {
  Collective collective;
  bool connects;

  bool operator==(const Intent&) const = default;
};

std::string describe(const Intent& intent) {
  const auto& [kind, dtype, operation, root, count] = intent.collective;
  if (kind >= Kind::barrier) return kind == Kind::exit ? "has ended" : "is at a barrier";
  constexpr std::array kinds{"all_reduce", "all_gather", "reduce_scatter", "broadcast"};
  constexpr std::array operations{" (sum)", " (mean)", " (max)", " (min)"};
  const std::string setting = kind == Kind::broadcast    ? formatted(" from rank {}", root)
                              : kind == Kind::all_gather ? ""
                                                         : operations.at(static_cast<size_t>(operation));
  return formatted("calls {}{} on {} elements of {}{}", kinds.at(static_cast<size_t>(kind)), setting, count, dtype,
                   intent.connects ? ", first on its device" : "");
}

}  // namespace

World* World::get() {
  static const bool was_launched = environment("OMPI_COMM_WORLD_SIZE") || environment("PMIX_RANK");
  if (!was_launched) return nullptr;
  claim_process();
  // Never destroyed: it is needed as the process ends.
  static auto* const world = new World;
  return world;
}

World::World() {
  const uint64_t own = Digest().add(mpi_.machine()).low;
  std::vector<uint64_t> machines(size());
  mpi_.run({.kind = Kind::all_gather, .count = sizeof own}, &own, machines.data());
  local_rank_ = static_cast<int>(std::count(machines.begin(), machines.begin() + rank(), own));
  // After a failure, waiting for the others could take for ever. Just ending makes the launcher stop them.
  on_successful_exit([this] { leave(); });
}

void World::agree_on(const Collective& collective, bool connects) {
  require<Error>(!has_disagreed_, "the ranks fell out of step earlier, so this job cannot go on");
  const Intent own{collective, connects};
  std::vector<Intent> all(size(), own);
  mpi_.run({.kind = Kind::all_gather, .count = sizeof own}, &own, all.data());
  const auto other = std::ranges::find_if(all, [&](const Intent& intent) { return intent != own; });
  if (other == all.end()) return;
  has_disagreed_ = true;
  fail<Error>("rank {} {}, but rank {} {}", rank(), describe(own), other - all.begin(), describe(*other));
}

void World::barrier() {
  const std::lock_guard lock(mutex_);
  agree_on({Kind::barrier}, false);
}

void World::leave() {
  const std::lock_guard lock(mutex_);
  if (!mpi_.is_running()) return;
  try {
    agree_on({Kind::exit}, false);
    mpi_.finish();
  } catch (const Error& error) {
    log_line(error.what());
  }
}

void World::run(const Collective& collective, runtime::Context& context, const device::BufferView& from,
                const device::BufferView& to) {
  require(!context.is_capturing(), "a collective cannot be recorded; compile the function instead");
  const std::lock_guard lock(mutex_);
  const auto [entry, connects] = by_device_.try_emplace(context.device().description().name);
  agree_on(collective, connects);
  if (connects) entry->second = Nccl::connect(mpi_, context);
  if (entry->second) return entry->second->run(collective, context, from, to);

  std::vector<char> given(from.bytes);
  std::vector<char> taken(to.bytes);
  // Not through the context, which could throw for a bad index while the other ranks wait.
  context.stream().download(from, collective.kind == Kind::broadcast ? taken.data() : given.data())->wait();
  mpi_.run(collective, given.data(), taken.data());
  context.stream().upload(taken.data(), to);
}

}  // namespace treadle::distributed
