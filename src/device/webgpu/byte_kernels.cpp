#include "device/webgpu/byte_kernels.h"

#include "base/math.h"
#include "ir/trace.h"

namespace treadle::device::webgpu {
namespace {

using kernel::Builder;
using kernel::Index;
using kernel::Value;

constexpr int workgroup_size = 256;

/// Of one launch: within every device's binding limit, and a grid of one row.
constexpr int64_t longest_run = int64_t{32} << 20;

// A binding starts on `buffer_alignment`, so each kernel is told where in it the bytes start. An invocation takes one
// word, and no other touches it. Symbols are passed in order of name.
Index end() { return sym::symbol("end"); }
Index source_start() { return sym::symbol("source_start"); }
Index start() { return sym::symbol("start"); }

/// Replaces those bytes of the invocation's word that lie from `start` to `end`.
void store_word(const Builder& k, FunctionRef<Value(const Index& word)> new_bytes) {
  const kernel::Buffer words = k.global(0, DType::u32, ceil_div(end(), 4));
  const Index word = k.global_index();
  k.when(word >= start() / 4 && word * 4 < end(), [&] {
    Value mask = k.value(DType::u32, 0);
    for (int byte = 0; byte < 4; ++byte) {
      const Value is_inside = k.value(DType::u32, word * 4 + byte >= start() && word * 4 + byte < end());
      mask = mask | is_inside * (0xFFU << 8 * byte);
    }
    const Value kept = words.load(word, word * 4 < start() || word * 4 + 4 > end());
    words.store(word, (kept & ~mask) | (new_bytes(word) & mask));
  });
}

void copy_bytes(const Builder& k) {
  store_word(k, [&](const Index& word) {
    const Index length = ceil_div(source_start() + end() - start(), 4);
    const kernel::Buffer source = k.global(1, DType::u32, length);
    const Index first = word * 4 - start() + source_start();
    const Value shift = k.value(DType::u32, first % 4 * 8);
    const Value low = source.load(first / 4, first >= 0);
    const Value high = source.load(first / 4 + 1, first % 4 > 0 && first / 4 + 1 < length);
    return low >> shift | high << 1 << (31 - shift);
  });
}

void fill_bytes(const Builder& k) {
  store_word(k, [&](const Index&) { return k.scalar("byte", DType::u32) * 0x01010101; });
}

Scalar integer(int64_t value) { return Scalar::from_integer(DType::i32, value); }

/// A run of `view`, widened to start where a binding can.
struct Run {
  BufferView binding;
  int64_t start;

  Run(const BufferView& view, int64_t from) : start((view.offset + from) % buffer_alignment) {
    binding = view.slice(from - start, start + std::min(longest_run, view.bytes - from));
  }

  int64_t workgroups() const { return ceil_div(binding.bytes, 4 * workgroup_size); }
};

}  // namespace

std::shared_ptr<Program> ByteKernels::program(LazyProgram& lazy, std::string_view name, void (*body)(const Builder&)) {
  std::call_once(lazy.once, [&] {
    const ir::Kernel traced = ir::trace(name, {ceil_div(end(), 4 * workgroup_size), workgroup_size}, DType::i32,
                                        device_.capabilities(), [&](const Builder& k) { body(k); });
    lazy.program = device_.load(traced, device_.compile(traced));
  });
  return lazy.program;
}

std::vector<Launch> ByteKernels::copy(const Copy& command) {
  std::vector<Launch> launches;
  for (int64_t done = 0; done < command.from.bytes; done += longest_run) {
    const Run from(command.from, done);
    const Run to(command.to.slice(0, command.from.bytes), done);
    launches.push_back({program(copy_, "copy_bytes", copy_bytes),
                        to.workgroups(),
                        {to.binding, from.binding},
                        {integer(to.binding.bytes), integer(from.start), integer(to.start)}});
  }
  return launches;
}

std::vector<Launch> ByteKernels::fill(const Fill& command) {
  std::vector<Launch> launches;
  for (int64_t done = 0; done < command.buffer.bytes; done += longest_run) {
    const Run to(command.buffer, done);
    launches.push_back({program(fill_, "fill_bytes", fill_bytes),
                        to.workgroups(),
                        {to.binding},
                        {{DType::u32, command.byte}, integer(to.binding.bytes), integer(to.start)}});
  }
  return launches;
}

}  // namespace treadle::device::webgpu
