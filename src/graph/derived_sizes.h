#pragma once

#include <functional>

#include "graph/node.h"
#include "treadle/function_ref.h"

// Exporters often take a size through floats, as in `floor(height * 320 / min(height, width))`, which no expression can
// follow. Each such operation gets a symbol, and a rule by which the host computes it. Plans then stay symbolic.
namespace treadle::graph {

/// Takes and gives elements as graph/known.h has them.
using Derivation = std::function<int64_t(std::span<const int64_t> operands)>;

/// The symbols that one trace has derived, each after those that it needs.
class DerivedSizes {
 public:
  /// Collects what `trace` derives.
  static DerivedSizes during(FunctionRef<void()> trace);

  /// `sizes`, and all that follows from them.
  sym::Bindings extend(sym::Bindings sizes) const;

 private:
  friend std::optional<Expr> derive(std::string_view, DType, std::vector<Expr>, Derivation);

  struct Rule {
    std::string name;
    std::vector<Expr> operands;
    Derivation compute;

    int64_t operator()(const sym::Bindings& sizes) const;
  };

  Expr add(const std::string& name, int64_t minimum, std::vector<Expr> operands, Derivation compute);

  std::vector<Rule> rules_;
};

/// A known element of type `dtype`. Equal `operation`s must compute the same. Nothing outside of a trace, or if the
/// element is an integer that kernels could not take as a size.
std::optional<Expr> derive(std::string_view operation, DType dtype, std::vector<Expr> operands, Derivation compute);

}  // namespace treadle::graph
