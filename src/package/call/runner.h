#pragma once

#include <list>
#include <mutex>

#include "base/hash.h"
#include "package/call/plan.h"

namespace treadle::graph {
class Function;
}
namespace treadle::device::webgpu {
class ForeignShader;
}

namespace treadle::package {

struct LoadedPlan;

/// One call, compiled, for any tensors of its types.
class PreparedCall {
 public:
  /// With `poison`, memory is filled with nonsense before each run.
  PreparedCall(std::shared_ptr<const LoadedPlan> loaded, bool poison);
  ~PreparedCall();

  const Plan& plan() const;
  NamedTensors run(const NamedTensors& inputs) const;

 private:
  std::shared_ptr<const LoadedPlan> loaded_;
  std::unique_ptr<graph::Function> function_;
};

/// A package on a WebGPU device. Any thread may use it.
class Runner {
 public:
  Runner(std::shared_ptr<const Contents> contents, const Device& device);

  const Contents& contents() const { return *contents_; }
  const Device& device() const { return device_; }
  const WebGpuProfile& profile() const { return profile_; }

  /// Plans the call, and compiles the shaders that are new.
  std::shared_ptr<const LoadedPlan> load(const Request& request);
  /// Remembers the most recent calls.
  NamedTensors run(const NamedTensors& inputs, const PackageCall& call);

 private:
  std::shared_ptr<const device::webgpu::ForeignShader> compile(const Plan::Shader& shader, const Digest& digest);

  std::shared_ptr<const Contents> contents_;
  Device device_;
  WebGpuProfile profile_;
  std::recursive_mutex mutex_;
  std::map<Digest, std::shared_ptr<const device::webgpu::ForeignShader>> shaders_;
  std::list<std::pair<Digest, std::shared_ptr<const PreparedCall>>> recent_;
};

}  // namespace treadle::package
