#pragma once

#include "graph/primitive.h"
#include "kernels/scan/scan.h"
#include "kernels/scatter/scatter.h"
#include "kernels/sort/sort.h"

// Primitives on matrices whose results depend on the order of elements. Their families say what they compute.
namespace treadle::graph {

struct Scan final : Scheduled {
  explicit Scan(bool multiplies) : multiplies(multiplies) {}
  std::string_view name() const override { return "scan"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::scan(recipe, {multiplies, inputs[0], outputs[0]});
  }

  bool multiplies;
};

struct Sort final : Scheduled {
  explicit Sort(bool descending) : descending(descending) {}
  std::string_view name() const override { return "sort"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::sort(recipe, {descending, inputs[0], outputs[0]});
  }

  bool descending;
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
