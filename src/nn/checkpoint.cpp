#include "treadle/nn/checkpoint.h"

#include "array/operands.h"
#include "base/error.h"
#include "base/sha256.h"
#include "formats/safetensors.h"
#include "jinja/strings.h"
#include "runtime/array.h"
#include "treadle/array.h"

namespace treadle::nn {
namespace {

const std::string version_key = "treadle.checkpoint";
const std::string version = "1";

std::string checksum_key(const std::string& name) { return "sha256." + name; }

/// It covers the type and the shape too.
std::string checksum_of(const formats::Array& array) {
  return to_hex(sha256(formatted("{} {} {}", array.dtype, array.shape, to_hex(sha256(array.bytes.view)))));
}

void check_entry(const formats::Safetensors& file, const std::string& name, const formats::Array& array,
                 const Tensor& target) {
  const bool are_floats = is_float(array.dtype) && is_float(target.dtype());
  require<FileError>(array.shape == target.shape() && (array.dtype == target.dtype() || are_floats),
                     "{} is {} of shape {} here, but must be {} of shape {}", name, array.dtype, array.shape,
                     target.dtype(), target.shape());
  const auto checksum = file.metadata.find(checksum_key(name));
  const bool is_whole =
      checksum != file.metadata.end() ? checksum->second == checksum_of(array) : !file.metadata.contains(version_key);
  require<FileError>(is_whole, "{} is damaged: it does not match its checksum", name);
}

/// Host tensors for each of `state`.
NamedTensors checked_contents(const formats::Safetensors& file, const NamedTensors& state, bool allows_extra) {
  if (const auto found = file.metadata.find(version_key); found != file.metadata.end()) {
    require<FileError>(found->second == version,
                       "this is a checkpoint of version {}, but this Treadle reads version {}",
                       jinja::excerpt(found->second, 20), version);
  }
  NamedTensors contents;
  std::vector<std::string> extra;
  for (const auto& [name, array] : file.arrays) {
    const auto target = state.find(name);
    if (target == state.end()) {
      extra.push_back(jinja::excerpt(name, 200));
      continue;
    }
    check_entry(file, name, array, target->second);
    contents.emplace(name, Tensor::borrow(array.dtype, array.shape, array.bytes.view.data(), array.bytes.owner));
  }
  for (const auto& [name, target] : state) require<FileError>(contents.contains(name), "it lacks {}", name);
  if (!extra.empty() && !allows_extra) fail<FileError>("it has {}, which nothing here takes", extra[0]);
  return contents;
}

}  // namespace

void save_checkpoint(const std::string& path, const NamedTensors& state) {
  formats::Safetensors file{.metadata = {{version_key, version}}};
  for (const auto& [name, tensor] : state) {
    file.arrays.push_back({name, {tensor.dtype(), tensor.shape(), tensor.to_host().array().host}});
    file.metadata[checksum_key(name)] = checksum_of(file.arrays.back().array);
  }
  with_context(path, [&] { formats::write_safetensors(path, file); });
}

void load_checkpoint(const std::string& path, const NamedTensors& state, bool allows_extra) {
  for (const auto& [name, target] : state)
    require(target.device().has_value(), "{} is a host tensor, and cannot be assigned to", name);
  const SharedBytes bytes = map_file(path);
  const NamedTensors contents =
      with_context(path, [&] { return checked_contents(formats::read_safetensors(bytes), state, allows_extra); });
  for (const auto& [name, target] : state) {
    copyto(target, contents.at(name));
    eval(target);
  }
}

NamedTensors join_states(const std::map<std::string, NamedTensors>& parts) {
  NamedTensors joined;
  for (const auto& [part, tensors] : parts) {
    for (const auto& [name, tensor] : tensors)
      require(joined.emplace(formatted("{}.{}", part, name), tensor).second, "two tensors are named {}.{}", part, name);
  }
  return joined;
}

}  // namespace treadle::nn
