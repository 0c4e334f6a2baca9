#pragma once

#include "package/call/environment.h"
#include "package/call/request.h"
#include "package/manifest/manifest.h"

namespace treadle::package {

/// A port that has a tensor in this call.
struct BoundPort {
  const Port* port;
  DType dtype;  ///< Of the caller's tensor. For a projected int64, that may be its storage type.
  Shape shape;

  DType logical_type() const { return port->storage ? DType::i64 : dtype; }
  DType storage_type() const { return port->storage.value_or(dtype); }
};

/// A request that has been checked against a manifest, with its outputs inferred and the manifest's values derived. All
/// the evaluation that follows from it shares one limit on work.
class Call {
 public:
  /// It refers to all three. Throws `InvalidArgument`.
  Call(const Manifest& manifest, const Request& request, const WebGpuProfile& device);

  const Manifest& manifest() const { return manifest_; }
  const Request& request() const { return request_; }
  const WebGpuProfile& device() const { return device_; }
  const std::vector<BoundPort>& ports() const { return ports_; }
  /// The WGSL type of each type variable.
  const jinja::Object& wgsl_types() const { return wgsl_types_; }
  Environment& environment() { return environment_; }

 private:
  void bind_inputs();
  void bind_outputs();
  void bind_type(const BoundPort& bound);
  DType infer_type(const Port& port) const;
  void infer_shapes(std::vector<BoundPort>& outputs);
  void define_namespaces(Environment& environment, const WebGpuProfile& device) const;

  const Manifest& manifest_;
  const Request& request_;
  const WebGpuProfile& device_;
  jinja::Object attributes_;
  std::vector<BoundPort> ports_;
  std::map<std::string, BoundPort> type_variables_;
  jinja::Object wgsl_types_;
  jinja::Runtime runtime_;
  Environment environment_{runtime_};
};

}  // namespace treadle::package
