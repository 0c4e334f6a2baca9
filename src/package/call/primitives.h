#pragma once

#include "base/hash.h"
#include "device/webgpu/foreign_shader.h"
#include "graph/node.h"
#include "package/call/plan.h"

namespace treadle::package {

/// A plan whose shaders are on a device.
struct LoadedPlan {
  struct Shader {
    std::shared_ptr<const device::webgpu::ForeignShader> compiled;
    Digest digest;
  };

  std::shared_ptr<const Contents> contents;
  Device device;
  Plan plan;
  std::vector<Shader> shaders;
};

using PortValues = std::map<std::string, graph::Value>;

/// The call as a node of a graph, which gives it the memory plans and the replays of any other kernel. Inputs and
/// outputs have the caller's types.
PortValues apply_plan(const std::shared_ptr<const LoadedPlan>& loaded, const PortValues& inputs);

}  // namespace treadle::package
