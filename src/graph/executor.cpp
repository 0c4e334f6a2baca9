#include "graph/executor.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/constants.h"
#include "runtime/array.h"

namespace treadle::graph {
namespace {

using Role = Plan::Role;

constexpr size_t most_replays = 32;

void add_addresses(Digest& digest, std::span<const Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    const device::BufferView& view = tensor.array().buffer.view;
    const void* start = view.allocation->address();
    digest.add(reinterpret_cast<uintptr_t>(start != nullptr ? start : view.allocation.get())).add(view.offset);
  }
}

std::vector<device::BufferView> views_of(std::span<const runtime::Buffer> buffers) {
  std::vector<device::BufferView> views;
  for (const runtime::Buffer& buffer : buffers) views.push_back(buffer.view);
  return views;
}

/// Inputs that have grown tend to grow again, so an arena that was outgrown gets some room to spare.
runtime::Buffer allocate_arena(runtime::Context& context, int64_t needed, int64_t outgrown) {
  constexpr int64_t small = int64_t{1} << 20;
  // The pool would keep the old one, which little else fits.
  if (outgrown > small) context.memory().release_cached();
  const int64_t spare = outgrown / (outgrown > small ? 8 : 2);
  const int64_t roomy = std::min(outgrown + spare, context.capabilities().max_buffer_bytes);
  try {
    return context.memory().allocate(std::max(needed, roomy));
  } catch (const OutOfMemory&) {
    return context.memory().allocate(needed);
  }
}

void append_to_run(std::vector<device::Command>& run, device::Command command) {
  if (auto* launch = std::get_if<device::Launch>(&command)) launch->continues_run = !run.empty();
  run.push_back(std::move(command));
}

void poison(runtime::Context& context, std::vector<runtime::Buffer> buffers, std::span<const Tensor> outputs) {
  for (const Tensor& output : outputs) buffers.push_back(output.array().buffer);
  std::vector<device::Command> fills;
  for (const runtime::Buffer& buffer : buffers) {
    if (buffer.view.bytes > 0) fills.emplace_back(device::Fill{buffer.view, 0xFF});
  }
  context.submit(fills, buffers);
}

}  // namespace

std::vector<Stretch> make_stretches(const Plan& plan, sym::Bindings sizes, std::span<const runtime::Buffer> buffers) {
  const std::vector<device::BufferView> views = views_of(buffers);
  std::vector<Stretch> stretches(1);
  const auto add = [&](size_t first, size_t end) {
    for (const Plan::Launch& launch : std::span(plan.launches).subspan(first, end - first)) {
      if (auto command = make_command(launch, views, sizes))
        append_to_run(stretches.back().commands, std::move(*command));
      if (!launch.transfer) continue;
      stretches.back().transfer = [&launch, from = views[launch.buffers[0]], to = views[launch.buffers[1]]](
                                      runtime::Context& context) { launch.transfer(context, from, to); };
      stretches.emplace_back();
    }
  };
  size_t done = 0;
  for (const auto& repeat : plan.repeats) {
    add(done, repeat.first);
    for (int64_t i = 0, count = evaluate(repeat.count, sizes); i < count; ++i) {
      sizes[repeat.counter] = i;
      add(repeat.first, repeat.end);
    }
    done = repeat.end;
  }
  add(done, plan.launches.size());
  return stretches;
}

SizedPlan::SizedPlan(std::shared_ptr<const Plan> compiled, sym::Bindings values, const runtime::Context& context)
    : plan(std::move(compiled)), sizes(std::move(values)) {
  for (const TensorType& output : plan->outputs) output_shapes.push_back(sym::evaluate(output.shape, sizes));
  for (const Plan::Buffer& buffer : plan->buffers) {
    bytes.push_back(runtime::checked_bytes(buffer.dtype, {evaluate(buffer.length, sizes)}));
    if (bytes.back() > context.capabilities().max_buffer_bytes) require_room(context, bytes.back(), "a tensor");
    reports_faults |= buffer.role == Role::status;
  }

  // All the launches of a repeat count as one moment.
  std::vector<size_t> moments(plan->launches.size());
  for (size_t i = 0; i < moments.size(); ++i) moments[i] = i;
  for (const auto& repeat : plan->repeats)
    std::fill_n(moments.begin() + repeat.first, repeat.end - repeat.first, repeat.first);

  std::vector<Lifetime> lifetimes;
  std::unordered_map<size_t, size_t> lifetime_of;
  for (size_t i = 0; i < moments.size(); ++i) {
    for (const size_t buffer : plan->launches[i].buffers) {
      if (plan->buffers[buffer].role != Role::temporary) continue;
      const auto [entry, is_new] = lifetime_of.try_emplace(buffer, lifetimes.size());
      if (is_new) {
        lifetimes.push_back({bytes[buffer], moments[i], 0});
        temporaries.push_back(buffer);
      }
      lifetimes[entry->second].last = moments[i];
    }
  }
  // A launch must wait for the last reader of the memory that it reuses, so small tensors keep theirs a little longer.
  constexpr int64_t small = 256 << 10;
  constexpr size_t launches_side_by_side = 16;
  for (Lifetime& lifetime : lifetimes) {
    if (lifetime.bytes <= small && !context.capabilities().simd_loops) lifetime.last += launches_side_by_side;
  }
  memory = plan_memory(lifetimes, context.capabilities().max_buffer_bytes);
}

void Executor::reserve(const SizedPlan& sized) {
  const auto held = context_->lock();
  const std::vector<int64_t>& needed = sized.memory.arena_bytes;
  arenas_.resize(std::max(arenas_.size(), needed.size()));
  for (size_t i = 0; i < needed.size(); ++i) {
    if (arenas_[i].view.bytes >= needed[i]) continue;
    replays_.clear();
    const int64_t outgrown = std::exchange(arenas_[i], {}).view.bytes;
    arenas_[i] = allocate_arena(*context_, needed[i], outgrown);
  }
}

std::vector<Tensor> Executor::prepare_memory(const SizedPlan& sized, std::span<const runtime::Buffer> places) {
  reserve(sized);
  std::vector<Tensor> outputs;
  for (const treadle::Shape& shape : sized.output_shapes) {
    const size_t i = outputs.size();
    const DType dtype = sized.plan->outputs[i].dtype;
    outputs.push_back(i < places.size() && places[i].lease ? Tensor({dtype, shape, context_, places[i]})
                                                           : Tensor::empty(dtype, shape, Device(context_)));
  }
  return outputs;
}

std::vector<runtime::Buffer> Executor::locate(const SizedPlan& sized, std::span<const Tensor> arguments,
                                              std::span<const Tensor> outputs) const {
  std::vector<runtime::Buffer> located(sized.plan->buffers.size());
  for (size_t i = 0; i < located.size(); ++i) {
    const Plan::Buffer& buffer = sized.plan->buffers[i];
    if (buffer.role == Role::argument) located[i] = arguments[buffer.position].array().buffer;
    if (buffer.role == Role::output) located[i] = outputs[buffer.position].array().buffer;
    if (buffer.role == Role::status) located[i] = context_->status_word();
    if (buffer.contents) located[i] = *buffer.contents;
  }
  for (size_t i = 0; i < sized.temporaries.size(); ++i) {
    const size_t buffer = sized.temporaries[i];
    const auto [arena, offset] = sized.memory.places[i];
    located[buffer] = {arenas_[arena].view.slice(offset, sized.bytes[buffer]), arenas_[arena].lease};
  }
  return located;
}

std::vector<Tensor> Executor::run(const std::shared_ptr<const SizedPlan>& sized, std::span<const Tensor> arguments,
                                  std::span<const runtime::Buffer> places) {
  const auto held = context_->lock();
  std::vector<Tensor> outputs = prepare_memory(*sized, places);
  if (poison_) poison(*context_, arenas_, outputs);
  if (sized->reports_faults) context_->watch_status();

  Digest addresses = Digest().add(reinterpret_cast<uintptr_t>(sized.get()));
  add_addresses(addresses, arguments);
  add_addresses(addresses, outputs);
  const auto seen = std::ranges::find(replays_, addresses, &Replay::addresses);
  if (seen == replays_.end() || context_->is_capturing()) {
    const std::vector<runtime::Buffer> buffers = locate(*sized, arguments, outputs);
    for (const Stretch& stretch : make_stretches(*sized->plan, sized->sizes, buffers)) {
      context_->submit(stretch.commands, buffers);
      if (stretch.transfer) stretch.transfer(*context_);
    }
    if (seen == replays_.end()) replays_.push_front({addresses, sized});
    if (replays_.size() > most_replays) replays_.pop_back();
    return outputs;
  }
  replays_.splice(replays_.begin(), replays_, seen);
  const auto stretches = std::static_pointer_cast<std::vector<Stretch>>(context_->memory().keep(seen->slot, [&] {
    return std::make_shared<std::vector<Stretch>>(
        make_stretches(*sized->plan, sized->sizes, locate(*sized, arguments, outputs)));
  }));
  for (Stretch& stretch : *stretches) {
    if (!stretch.recording) stretch.recording = context_->device().record(stretch.commands);
    stretch.commands = {};
    context_->stream().replay(stretch.recording);
    if (stretch.transfer) stretch.transfer(*context_);
  }
  context_->count_replay();
  return outputs;
}

std::vector<double> Executor::time_launches(const SizedPlan& sized, std::span<const Tensor> arguments, int repeats) {
  const auto held = context_->lock();
  const std::vector<Tensor> outputs = prepare_memory(sized);
  const std::vector<device::BufferView> views = views_of(locate(sized, arguments, outputs));
  sym::Bindings sizes = sized.sizes;
  for (const auto& repeat : sized.plan->repeats) sizes[repeat.counter] = 0;

  std::vector<double> seconds;
  std::vector<device::Command> setup;
  for (const Plan::Launch& launch : sized.plan->launches) {
    const auto command = make_command(launch, views, sizes);
    seconds.push_back(0);
    if (!command) continue;
    // A kernel may count on memory that was zeroed for it, so the two are timed together.
    setup.push_back(*command);
    if (!launch.program) continue;
    std::vector<device::Command> batch;
    for (int i = 0; i < repeats; ++i) batch.insert(batch.end(), setup.begin(), setup.end());
    setup.clear();
    const auto recording = context_->device().record(std::move(batch));
    context_->stream().replay(recording);
    seconds.back() = Device(context_).time([&] { context_->stream().replay(recording); }) / repeats;
  }
  for (const auto& repeat : sized.plan->repeats) {
    for (size_t i = repeat.first; i < repeat.end; ++i) seconds[i] *= static_cast<double>(evaluate(repeat.count, sizes));
  }
  return seconds;
}

}  // namespace treadle::graph
