#include "onnx/run/repeats.h"

#include <algorithm>
#include <bit>

namespace treadle::onnx {
namespace {

/// Larger tensors are weights, which loading must not read.
constexpr size_t most_hashed_bytes = 512;

bool draws_random_numbers(std::string_view type) {
  return type.starts_with("Random") || type.ends_with("Dropout") || type == "Bernoulli" || type == "Multinomial";
}

/// Adds an attribute's content to a digest, or returns false.
struct ContentHasher {
  Digest& digest;

  bool operator()(int64_t integer) const { return add(integer); }
  bool operator()(float real) const { return add(std::bit_cast<uint32_t>(real)); }
  bool operator()(std::string_view text) const { return add(text.size()) && add(text); }
  bool operator()(const std::shared_ptr<const formats::Array>& array) const {
    return array->dtype != DType::string && array->bytes.view.size() <= most_hashed_bytes &&
           add(static_cast<uint64_t>(array->dtype)) && (*this)(array->shape) && (*this)(array->bytes.view);
  }
  template <class Item>
  bool operator()(const std::vector<Item>& items) const {
    return add(items.size()) && std::ranges::all_of(items, *this);
  }
  bool operator()(const auto& /*graph or type*/) const { return false; }

 private:
  bool add(const auto& part) const {
    digest.add(part);
    return true;
  }
};

}  // namespace

std::optional<Digest> meaning_of(const Node& node, std::span<const Slot> inputs) {
  if (draws_random_numbers(node.type)) return std::nullopt;
  Digest digest = Digest().add(node.domain).add(node.type).add(inputs.size()).add(node.outputs.size());
  for (const Slot input : inputs) digest.add(input);
  for (const std::string_view output : node.outputs) digest.add(output.empty() ? 0 : 1);
  for (const Attribute& attribute : node.attributes) {
    digest.add(attribute.name).add(attribute.content.index());
    if (!std::visit(ContentHasher{digest}, attribute.content)) return std::nullopt;
  }
  return digest;
}

}  // namespace treadle::onnx
