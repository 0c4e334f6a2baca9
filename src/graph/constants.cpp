#include "graph/constants.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/math.h"

namespace treadle::graph {
namespace {

using Role = Plan::Role;

/// Names large data by its address, which is sound as long as whatever was made from it keeps its owner alive.
Digest host_key(const SharedBytes& bytes) {
  constexpr size_t largest_hashed = 4096;
  if (bytes.view.size() <= largest_hashed) return Digest().add(bytes.view);
  return Digest().add(reinterpret_cast<uintptr_t>(bytes.view.data())).add(bytes.view.size()).add("address");
}

struct ConstantBuffer : runtime::Buffer {
  std::vector<std::shared_ptr<const void>> host_owners;
};

bool writes(const Plan::Launch& launch, size_t position) {
  return !launch.program || launch.program->signature().buffers[position].written;
}

class Settler {
 public:
  Settler(runtime::Context& context, Plan& plan, const ConstantSources& sources)
      : context_(context),
        plan_(plan),
        sources_(sources),
        keys_(plan.buffers.size()),
        writers_(plan.buffers.size()),
        contents_(plan.buffers.size()),
        views_(plan.buffers.size()),
        places_(plan.buffers.size()),
        early_(plan.launches.size()) {}

  void run() {
    for (const auto& [buffer, bytes] : sources_.host_bytes) keys_[buffer] = host_key(bytes);
    for (const Plan::Launch& launch : plan_.launches) {
      for (size_t i = 0; i < launch.buffers.size(); ++i) writers_[launch.buffers[i]] += writes(launch, i) ? 1 : 0;
    }
    for (size_t i = 0; i < plan_.launches.size(); ++i) early_[i] = try_making_early(i);
    compute_what_is_read();
    remove_early_launches();
  }

 private:
  bool try_making_early(size_t index) {
    const Plan::Launch& launch = plan_.launches[index];
    const auto repeats_it = [&](const auto& repeat) { return repeat.first <= index && index < repeat.end; };
    if (!launch.program || !launch.program->signature().scalars.empty() ||
        std::ranges::any_of(plan_.repeats, repeats_it))
      return false;
    Digest key = sources_.kernels[index];
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      const size_t buffer = launch.buffers[i];
      const Role role = plan_.buffers[buffer].role;
      if (writes(launch, i) ? role != Role::temporary || writers_[buffer] != 1 : role != Role::constant) return false;
      key.add(keys_[buffer]);
    }
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      if (!writes(launch, i)) continue;
      plan_.buffers[launch.buffers[i]].role = Role::constant;
      keys_[launch.buffers[i]] = Digest(key).add(i);
    }
    return true;
  }

  void compute_what_is_read() {
    // Backwards, find the early launches whose results are wanted and not on the device already.
    constexpr size_t forever = SIZE_MAX;
    std::vector<std::optional<size_t>> last_use(plan_.buffers.size());
    std::vector<bool> runs(plan_.launches.size());
    for (size_t index = plan_.launches.size(); index-- > 0;) {
      const Plan::Launch& launch = plan_.launches[index];
      for (size_t i = 0; early_[index] && i < launch.buffers.size(); ++i) {
        if (writes(launch, i) && last_use[launch.buffers[i]] && !contents_[launch.buffers[i]]) runs[index] = true;
      }
      if (early_[index] && !runs[index]) continue;
      for (const size_t buffer : launch.buffers) {
        if (plan_.buffers[buffer].role != Role::constant) continue;
        if (!last_use[buffer]) contents_[buffer] = context_.find_constant(keys_[buffer]);
        last_use[buffer] = early_[index] ? last_use[buffer].value_or(index) : forever;
      }
    }
    std::vector<size_t> lasting;
    for (size_t buffer = 0; buffer < plan_.buffers.size(); ++buffer) {
      if (last_use[buffer] == forever && !contents_[buffer]) lasting.push_back(buffer);
    }
    place_together(lasting);
    for (size_t index = 0; index < plan_.launches.size(); ++index) {
      if (!runs[index]) continue;
      run_early(plan_.launches[index]);
      for (const size_t buffer : plan_.launches[index].buffers) {
        if (last_use[buffer] == index) contents_[buffer] = nullptr;
      }
    }
    for (size_t buffer = 0; buffer < plan_.buffers.size(); ++buffer) {
      if (last_use[buffer] == forever) plan_.buffers[buffer].contents = on_device(buffer);
    }
  }

  int64_t bytes_of(size_t buffer) const {
    if (const auto host = sources_.host_bytes.find(buffer); host != sources_.host_bytes.end())
      return std::ssize(host->second.view);
    return byte_size(plan_.buffers[buffer].dtype, sym::constant_of(plan_.buffers[buffer].length));
  }

  /// Drivers round an allocation up to pages of 2 MiB, which would waste much of a weight of about that size.
  void place_together(const std::vector<size_t>& buffers) {
    constexpr int64_t page = int64_t{2} << 20;
    std::unordered_set<Digest> seen;
    std::vector<std::pair<size_t, int64_t>> offsets;
    int64_t total = 0;
    const auto allocate = [&] {
      if (offsets.empty()) return;
      const runtime::Buffer whole = context_.memory().allocate(std::exchange(total, 0));
      for (const auto& [buffer, offset] : std::exchange(offsets, {}))
        places_[buffer] = {whole.view.slice(offset, bytes_of(buffer)), whole.lease};
    };
    for (const size_t buffer : buffers) {
      const int64_t bytes = round_up(bytes_of(buffer), device::buffer_alignment);
      if (bytes < page / 4 || bytes > 8 * page || !seen.insert(keys_[buffer]).second) continue;
      if (total + bytes > std::min(32 * page, context_.capabilities().max_buffer_bytes)) allocate();
      offsets.emplace_back(buffer, std::exchange(total, total + bytes));
    }
    allocate();
  }

  runtime::Buffer memory_for(size_t buffer) {
    return places_[buffer].lease ? std::exchange(places_[buffer], {}) : context_.memory().allocate(bytes_of(buffer));
  }

  const std::shared_ptr<const runtime::Buffer>& on_device(size_t buffer) {
    if (!contents_[buffer]) contents_[buffer] = context_.find_constant(keys_[buffer]);
    if (contents_[buffer]) return contents_[buffer];
    const SharedBytes& bytes = sources_.host_bytes.at(buffer);
    require_room(context_, std::ssize(bytes.view), "a weight");
    runtime::Buffer memory = memory_for(buffer);
    if (!bytes.view.empty()) context_.stream().upload(bytes.view.data(), memory.view);
    publish(buffer, {std::move(memory), {bytes.owner}});
    return contents_[buffer];
  }

  void publish(size_t buffer, ConstantBuffer made) {
    contents_[buffer] = std::make_shared<const ConstantBuffer>(std::move(made));
    context_.share_constant(keys_[buffer], contents_[buffer]);
  }

  void run_early(const Plan::Launch& launch) {
    std::vector<std::shared_ptr<const void>> owners;
    std::vector<std::pair<size_t, runtime::Buffer>> results;
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      const size_t buffer = launch.buffers[i];
      if (writes(launch, i)) {
        views_[buffer] = results.emplace_back(buffer, memory_for(buffer)).second.view;
      } else {
        const auto& source = static_cast<const ConstantBuffer&>(*on_device(buffer));
        views_[buffer] = source.view;
        owners.insert(owners.end(), source.host_owners.begin(), source.host_owners.end());
      }
    }
    std::ranges::sort(owners);
    owners.erase(std::unique(owners.begin(), owners.end()), owners.end());
    // Straight to the stream: this must happen now, even while other work is being recorded.
    if (const auto command = make_command(launch, views_, {})) context_.stream().submit({&*command, 1});
    for (auto& [buffer, result] : results) publish(buffer, {std::move(result), owners});
    for (const size_t buffer : launch.buffers) views_[buffer] = {};
  }

  void remove_early_launches() {
    std::vector<Plan::Launch> kept;
    std::vector<size_t> kept_before;
    for (size_t index = 0; index < plan_.launches.size(); ++index) {
      kept_before.push_back(kept.size());
      if (!early_[index]) kept.push_back(std::move(plan_.launches[index]));
    }
    kept_before.push_back(kept.size());
    for (auto& repeat : plan_.repeats) {
      repeat.first = kept_before[repeat.first];
      repeat.end = kept_before[repeat.end];
    }
    plan_.launches = std::move(kept);
  }

  runtime::Context& context_;
  Plan& plan_;
  const ConstantSources& sources_;
  std::vector<Digest> keys_;
  std::vector<int> writers_;
  std::vector<std::shared_ptr<const runtime::Buffer>> contents_;
  std::vector<device::BufferView> views_;
  std::vector<runtime::Buffer> places_;  ///< Of the constants that share an allocation.
  std::vector<bool> early_;
};

}  // namespace

void settle_constants(runtime::Context& context, Plan& plan, const ConstantSources& sources) {
  const auto held = context.lock();
  const int64_t cached_before = context.memory().usage().cached;
  Settler(context, plan, sources).run();
  constexpr int64_t worth_releasing = int64_t{1} << 20;
  if (context.memory().usage().cached > cached_before + worth_releasing) context.memory().release_cached();
}

void require_room(const runtime::Context& context, int64_t bytes, std::string_view what) {
  const device::Description& device = context.device().description();
  require<OutOfMemory>(device.memory_bytes == 0 || bytes <= device.memory_bytes, "{} takes {}, but {} has {} of memory",
                       what, format_bytes(bytes), device.name, format_bytes(device.memory_bytes));
  const int64_t limit = context.capabilities().max_buffer_bytes;
  require<OutOfMemory>(bytes <= limit,
                       "{} takes {}, but a buffer on {} holds at most {}; use smaller inputs or another device", what,
                       format_bytes(bytes), device.name, format_bytes(limit));
}

}  // namespace treadle::graph
