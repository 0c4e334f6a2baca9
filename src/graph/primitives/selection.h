#pragma once

#include "graph/primitive.h"
#include "kernels/histogram/histogram.h"
#include "kernels/scan/partition.h"
#include "kernels/search/search.h"
#include "kernels/segments/segments.h"

// Primitives in which the data decides where an element goes. Their families say what they compute.
namespace treadle::graph {

struct Partition final : Scheduled {
  std::string_view name() const override { return "partition"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::partition(recipe, {inputs[0], inputs[1], inputs.size() > 2 ? std::optional(inputs[2]) : std::nullopt,
                                outputs[0], outputs.size() > 1 ? std::optional(outputs[1]) : std::nullopt});
  }
};

struct Search final : Scheduled {
  explicit Search(bool after_equals) : after_equals(after_equals) {}
  std::string_view name() const override { return "search"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::search(recipe, {after_equals, inputs[0], inputs[1], outputs[0]});
  }

  bool after_equals;
};

struct Histogram final : Scheduled {
  std::string_view name() const override { return "histogram"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::histogram(recipe, inputs[0], outputs[0]);
  }
};

struct ReduceSegments final : Scheduled {
  explicit ReduceSegments(kernels::Reducer reducer) : reducer(reducer) {}
  std::string_view name() const override { return "reduce_segments"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::reduce_segments(recipe, {reducer, inputs[0], inputs[1], outputs[0]});
  }

  kernels::Reducer reducer;
};

}  // namespace treadle::graph
