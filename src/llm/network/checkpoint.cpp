#include "llm/network/checkpoint.h"

#include <algorithm>
#include <set>

#include "formats/safetensors.h"

namespace treadle::llm {
namespace {

std::string without_prefix(std::string name) {
  for (const std::string_view prefix : {"model.", "transformer."}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  return name;
}

}  // namespace

Checkpoint::Checkpoint(ModelFiles& files) : source_(files.source()) {
  const std::string whole = "model.safetensors";
  const std::string index = whole + ".index.json";
  if (const auto bytes = files.find(whole)) {
    add_file(files.label(whole), *bytes);
  } else {
    require<FileError>(files.find(index).has_value(), "{} has neither {} nor {}", source_, whole, index);
    std::map<std::string, std::string> shard_of;
    files.read_json(index, [&](const Fields& listing) {
      const auto weights = listing.get<Fields>("weight_map");
      for (const auto& [name, shard] : weights.members()) {
        hub::check_relative_path("a shard", shard.string());
        shard_of[name.string()] = shard.string();
      }
    });
    std::set<std::string> opened;
    for (const auto& [name, shard] : shard_of) {
      if (opened.insert(shard).second) add_file(files.label(shard), files.read(shard));
      require<FileError>(contains(without_prefix(name)), "{} lacks {}, which {} puts there", files.label(shard), name,
                         index);
    }
  }
  require<FileError>(!arrays_.empty(), "{} has no weights", source_);
}

void Checkpoint::add_file(const std::string& label, const SharedBytes& bytes) {
  for (auto& [name, array] : with_context(label, [&] { return formats::read_safetensors(bytes).arrays; }))
    arrays_[without_prefix(name)] = std::move(array);
}

const formats::Array& Checkpoint::at(const std::string& name, const std::vector<int64_t>& shape) const {
  require<FileError>(contains(name), "{} lacks the weight {}", source_, name);
  const formats::Array& array = arrays_.at(name);
  require<FileError>(is_float(array.dtype) && array.shape == shape,
                     "{}: by config.json, {} must hold floats of shape {}, but it is {} {}", source_, name, shape,
                     array.dtype, array.shape);
  return array;
}

bool Checkpoint::differ(const std::string& name, const std::string& other) const {
  if (!contains(name) || !contains(other)) return false;
  const formats::Array& a = arrays_.at(name);
  const formats::Array& b = arrays_.at(other);
  return a.dtype != b.dtype || a.bytes.view != b.bytes.view;
}

DType Checkpoint::usual_type() const {
  return std::ranges::max_element(arrays_, {}, [](const auto& entry) { return entry.second.bytes.view.size(); })
      ->second.dtype;
}

}  // namespace treadle::llm
