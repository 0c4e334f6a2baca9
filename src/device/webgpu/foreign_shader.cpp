#include "device/webgpu/foreign_shader.h"

#include <algorithm>

#include "base/error.h"
#include "device/webgpu/wgsl_words.h"

namespace treadle::device::webgpu {
namespace {

/// wgpu has subgroups without the directive, and rejects it. Blanks take its place, so that nothing moves.
std::string without_subgroup_directive(std::string_view source) {
  std::string result(source);
  const std::vector<std::string_view> words = words_of(source);
  const auto blank = [&](std::string_view word) {
    result.replace(word.data() - source.data(), word.size(), word.size(), ' ');
  };
  for (auto first = words.begin(); (first = std::find(first, words.end(), "enable")) != words.end();) {
    const auto last = std::find(first, words.end(), ";");
    const auto found = std::find(first, last, "subgroups");
    if (found != last && last != words.end()) {
      const bool is_alone = last - first - std::count(first, last, ",") == 2;
      const auto from = is_alone ? first : found[-1] == "," ? found - 1 : found;
      std::for_each(from, is_alone ? last + 1 : from + 2, blank);
    }
    first = last;
  }
  return result;
}

std::string with_storage_writable(std::string_view source) {
  const std::vector<std::string_view> words = words_of(source);
  std::string result;
  const auto start_of = [&](size_t word) { return static_cast<size_t>(words[word].data() - source.data()); };
  size_t copied = 0;
  for (size_t i = 2; i < words.size(); ++i) {
    if (words[i - 2] != "var" || words[i - 1] != "<" || words[i] != "storage") continue;
    result.append(source.substr(copied, start_of(i) - copied)).append("storage, read_write");
    while (words.at(i) != ">") ++i;
    copied = start_of(i);
  }
  return result.append(source.substr(copied));
}

}  // namespace

ForeignShader::ForeignShader(std::shared_ptr<const Context> context, std::string label, std::string_view source,
                             std::vector<BindingKind> bindings)
    : context_(std::move(context)),
      label_(std::move(label)),
      source_(wgpu().is_browser ? std::string(source) : without_subgroup_directive(source)),
      bindings_(std::move(bindings)),
      as_written_(compile(source_, api::read_only_storage_binding)) {}

std::unique_ptr<Pipeline> ForeignShader::compile(std::string_view source, uint32_t read_only_type) const {
  const std::array type_of_kind{api::storage_binding, read_only_type, api::uniform_binding};
  std::vector<uint32_t> types;
  for (const BindingKind kind : bindings_) types.push_back(type_of_kind.at(static_cast<size_t>(kind)));
  try {
    return std::make_unique<Pipeline>(context_, Signature{.name = label_}, source, types);
  } catch (const Refusal& refusal) {
    fail("{}", refusal.report);
  }
}

const Pipeline& ForeignShader::pipeline_for(std::span<const BufferView> buffers) const {
  std::array<std::vector<const Allocation*>, 2> by_kind;
  for (const BindingKind kind : bindings_) {
    if (kind == BindingKind::uniform) continue;
    // The placeholders of empty views are all in one buffer.
    by_kind.at(static_cast<size_t>(kind)).push_back(buffers[0].bytes > 0 ? buffers[0].allocation.get() : nullptr);
    buffers = buffers.subspan(1);
  }
  if (std::ranges::find_first_of(by_kind[0], by_kind[1]) == by_kind[0].end()) return *as_written_;
  const std::scoped_lock lock(mutex_);
  if (!all_writable_) all_writable_ = compile(with_storage_writable(source_), api::storage_binding);
  return *all_writable_;
}

}  // namespace treadle::device::webgpu
