#pragma once

#include <functional>
#include <map>
#include <span>

#include "package/export/regime.h"

namespace treadle::exporter {

class Symbols;

/// A value that the manifest derives from the call. Kernels are traced with a symbol in its place.
struct Parameter {
  enum class Kind : uint8_t {
    helper,  ///< Of any type, for other expressions only.
    flag,    ///< 0 or 1.
    natural,
    positive,
    size,  ///< Positive, but in regimes that admit empty tensors.
    real,  ///< A float32 uniform, which kernels read with `Builder::scalar`.
  };

  std::string name;
  std::string value;  ///< In the manifest's expression language.
  Kind kind = Kind::helper;
  /// It changes from call to call, and gains little from being compiled in. The others are template values.
  bool is_uniform = false;
  /// A helper's value in the earlier symbols. Its name is then written wherever that sum appears.
  std::function<sym::Expr(const Symbols&)> abbreviates;
};

/// The parameters as the kernels of one regime see them.
class Symbols {
 public:
  /// A symbol stands for `value / divisor`.
  struct Meaning {
    std::string value;
    int divisor = 1;
    bool is_uniform = false;
  };

  Symbols(std::span<const Parameter> parameters, const Regime& regime);

  /// A constant, a symbol or a multiple of one.
  const sym::Expr& operator[](const std::string& parameter) const { return values_.at(parameter); }
  int usual(const std::string& parameter) const { return usual_.at(parameter); }

  const Meaning& meaning(const std::string& symbol) const { return meanings_.at(symbol); }
  void define(const std::string& symbol, Meaning meaning) { meanings_[symbol] = std::move(meaning); }
  /// Whether `expr` has a value once a template is rendered.
  bool is_rendered(const sym::Expr& expr) const;

  /// `expr` with helpers' names in place of the sums that they stand for.
  sym::Expr abbreviated(sym::Expr expr) const;

  /// The least value of each symbol. Questions asked of these get the answer for small problems.
  const sym::Bindings& least_values() const { return least_; }

 private:
  void add(const Parameter& parameter, const Regime& regime);

  std::map<std::string, sym::Expr> values_;
  std::map<std::string, int> usual_;
  std::map<std::string, Meaning> meanings_;
  std::vector<std::pair<std::string, sym::Expr>> abbreviations_;
  sym::Bindings least_;
};

}  // namespace treadle::exporter
