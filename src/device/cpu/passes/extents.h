#pragma once

#include <map>

#include "device/cpu/code.h"
#include "ir/kernel.h"

namespace treadle::device::cpu {

/// Where in a workgroup a value may differ: nowhere, between rows, or between lanes.
enum class Extent : uint8_t { uniform, row, lane };

/// The extents of a flattened kernel's values. That of a store is that of the lanes that it needs.
class Extents {
 public:
  Extents(const ir::Kernel& kernel, Grid grid);

  Extent of(ir::Id id) const { return extents_[id]; }
  Extent of(const sym::Expr& expr) const;
  /// Of the choice that a branch or loop makes.
  Extent of_control(ir::Id owner) const;

  /// Whether lanes that do not reach this `set` may still need the variable's old value.
  bool is_partial(ir::Id set) const;

  void declare(const sym::Expr& symbol, Extent extent);

 private:
  struct Scope {
    int parent;
    ir::Id owner;
  };

  void survey(const ir::Block& block, int scope);
  bool encloses(int outer, int inner) const;
  /// Of the choices that lead from the scope `outer` to `inner`.
  Extent of_path(int outer, int inner) const;
  Extent infer(ir::Id id) const;
  void raise(ir::Id id, Extent extent);

  const ir::Kernel& kernel_;
  Grid grid_;
  std::vector<Extent> extents_;
  std::map<std::string, Extent, std::less<>> symbols_;
  std::vector<Scope> scopes_;
  /// Where each instruction is. For a variable, the scope outside which its value never matters.
  std::vector<int> scope_of_;
  std::map<ir::Id, std::vector<ir::Id>> breaks_;
  bool changed_ = true;
};

}  // namespace treadle::device::cpu
