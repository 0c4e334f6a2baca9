#pragma once

#include <functional>

#include "graph/primitive.h"

namespace treadle::graph {

/// A call of a kernel family that no rewrite needs to recognise. Its results are row-major.
struct Procedure final : Scheduled {
  using Body = std::function<void(kernels::Recipe&, std::span<const kernels::Input>, std::span<const kernels::Output>)>;

  Procedure(std::string_view label, Body body) : label(label), body(std::move(body)) {}

  std::string_view name() const override { return label; }
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder>, const ir::Capabilities&) const override {
    return sym::row_major_order(node.shape().size());
  }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    body(recipe, inputs, outputs);
  }

  std::string_view label;
  Body body;
};

}  // namespace treadle::graph
