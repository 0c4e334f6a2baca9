#pragma once

#include <map>
#include <span>

#include <nlohmann/json.hpp>

#include "treadle/tensor.h"

// web/src/runtime.ts sends each request as JSON, and reads the answer before it sends the next. Bytes travel beside it,
// as `{"address", "bytes"}`. Objects that stay here are known there by a number.
namespace treadle::web {

using Json = nlohmann::json;
using Operations = std::map<std::string, Json (*)(const Json& request)>;

Operations model_operations();
Operations package_operations();

/// Tells the request's sender of its progress.
void report(const Json& news);

int keep_erased(std::shared_ptr<void> object);
/// Throws if it has been released.
void* find_erased(int id);

template <class T>
int keep(T object) {
  return keep_erased(std::make_shared<T>(std::move(object)));
}

template <class T>
const T& kept(const Json& id) {
  return *static_cast<const T*>(find_erased(id));
}

std::span<const std::byte> bytes_in(const Json& place);
DType dtype_in(const Json& name);
/// From pairs of a name and a tensor, which is `{"id"}`, or `{"type", "dims"}` with "data" or "strings".
NamedTensors tensors_in(const Json& pairs);
/// Those that `stay` are kept on their device; the others are read.
Json to_json(const NamedTensors& tensors, FunctionRef<bool(const std::string& name)> stays);

/// A folder of the module's own file system, for as long as it lives.
class Folder {
 public:
  /// From pairs of a relative path and bytes.
  explicit Folder(const Json& files);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string path(const std::string& name = "") const;
};

}  // namespace treadle::web
