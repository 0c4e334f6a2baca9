#include "package/call/wgsl_text.h"

#include <algorithm>

#include "base/error.h"
#include "device/webgpu/wgsl_words.h"

namespace treadle::package {
namespace {

/// Such as `1.5h`, which `words_of` gives as `5h`, or a vector's alias such as `vec4h`.
bool is_half_word(std::string_view word) {
  if (word.size() < 2 || !word.ends_with('h')) return word == "f16";
  return (word[0] >= '0' && word[0] <= '9') ||
         (word.size() == 5 && word.starts_with("vec") && word[3] >= '2' && word[3] <= '4');
}

}  // namespace

void Declarations::add(std::string_view space, std::string_view name, std::string_view type) {
  variables_.push_back(formatted("@group(0) @binding({}) var<{}> {}: {};", variables_.size(), space, name, type));
}

void Declarations::add_array(const Binding& binding, std::string_view element_type, std::optional<int64_t> length) {
  add(binding.access == Access::read ? "storage, read" : "storage, read_write", binding.name,
      length ? formatted("array<{}, {}u>", element_type, *length) : formatted("array<{}>", element_type));
}

void Declarations::add_uniform(const Binding& binding) {
  constexpr std::array types{"u32", "i32", "f32"};
  std::vector<std::string> members;
  for (const UniformField& field : *binding.fields)
    members.push_back(formatted("{}: {}", field.name, types.at(static_cast<size_t>(field.kind))));
  for (int pad = 0; members.size() % 4 != 0; ++pad) {
    const std::string name = formatted("_pad{}", pad);
    if (std::ranges::count(*binding.fields, name, &UniformField::name) == 0) members.push_back(name + ": u32");
  }
  const std::string definition = formatted("struct {} {{ {} }};", binding.struct_name, join(members));
  if (std::ranges::count(structs_, definition) == 0) structs_.push_back(definition);
  add("uniform", binding.name, binding.struct_name);
}

std::string Declarations::text() const {
  return join(structs_, "\n") + (structs_.empty() ? "" : "\n") + join(variables_, "\n");
}

std::optional<int> element_stride(std::string_view type) {
  if (type == "f16") return 2;
  if (type == "f32" || type == "i32" || type == "u32" || type == "atomic<u32>" || type == "atomic<i32>") return 4;
  if (type.size() != 9 || !type.starts_with("vec") || type[3] < '2' || type[3] > '4') return std::nullopt;
  const auto scalar = element_stride(type.substr(5, 3));
  return scalar ? std::optional(*scalar * (type[3] == '2' ? 2 : 4)) : std::nullopt;
}

bool lacks_f16_directive(std::string_view source) {
  bool is_used = false;
  bool in_directive = false;
  for (const std::string_view word : device::webgpu::words_of(source)) {
    if (in_directive && word == "f16") return false;
    in_directive = word == "enable" || (in_directive && word != ";");
    is_used = is_used || is_half_word(word);
  }
  return is_used;
}

}  // namespace treadle::package
