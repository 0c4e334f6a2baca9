#pragma once

#include "graph/primitive.h"

namespace treadle::graph {

struct Reshape final : View {
  std::string_view name() const override { return "reshape"; }
  Coordinates source(const Node& node, const Coordinates& at) const override;
  std::optional<Coordinates> destination(const Node& node, const Coordinates& from) const override;
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;
};

/// Axis `i` is the input's axis `axes[i]`.
struct Transpose final : View {
  explicit Transpose(AxisOrder axes) : axes(std::move(axes)) {}
  std::string_view name() const override { return "transpose"; }
  Coordinates source(const Node& node, const Coordinates& at) const override;
  std::optional<Coordinates> destination(const Node& node, const Coordinates& from) const override;
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;

  AxisOrder axes;
};

/// As in NumPy: axes line up at the end, and those of size 1 repeat.
struct Broadcast final : View {
  std::string_view name() const override { return "broadcast"; }
  Coordinates source(const Node& node, const Coordinates& at) const override;
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;
};

/// Any other index map, in the `position_symbols`: slices, padding, flips, tiling, windows.
struct Reindex final : View {
  Reindex(Coordinates map, Condition inside) : map(std::move(map)), inside(std::move(inside)) {}
  std::string_view name() const override { return "reindex"; }
  Coordinates source(const Node& node, const Coordinates& at) const override;
  Condition has_source(const Coordinates& at) const override;

  Coordinates map;
  Condition inside;
};

}  // namespace treadle::graph
