#pragma once

#include "graph/primitive.h"
#include "kernels/scan/scan.h"
#include "kernels/scatter/scatter.h"
#include "kernels/sort/sort.h"

// Primitives whose results depend on the order of elements. Their families say what they compute.
namespace treadle::graph {

/// Of the elements, and perhaps the heads of their segments.
struct Scan final : Scheduled {
  Scan(kernels::Reducer reducer, int axis) : reducer(reducer), axis(axis) {}
  std::string_view name() const override { return "scan"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::accumulate(recipe, reducer, axis, inputs[0], inputs.size() > 1 ? std::optional(inputs[1]) : std::nullopt,
                        outputs[0]);
  }

  kernels::Reducer reducer;
  int axis;
};

/// Of keys and values, with both as its results.
struct Sort final : Scheduled {
  Sort(bool descending, int axis) : descending(descending), axis(axis) {}
  std::string_view name() const override { return "sort"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::sort(recipe, {descending, axis, inputs[0], inputs[1], outputs[0], outputs[1]});
  }

  bool descending;
  int axis;
};

struct Scatter final : Scheduled {
  explicit Scatter(kernels::Combine combine) : combine(combine) {}
  std::string_view name() const override { return "scatter"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::scatter(recipe, {combine, inputs[0], inputs[1], inputs[2], outputs[0]});
  }

  kernels::Combine combine;
};

}  // namespace treadle::graph
