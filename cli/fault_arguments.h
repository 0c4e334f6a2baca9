#pragma once

#include "command.h"
#include "treadle/model.h"

namespace treadle::cli {

/// Asks for the first node at which a run goes wrong.
class FaultArguments {
 public:
  void declare(Arguments& arguments);

  bool is_wanted() const { return finds_nan_ || !reference_.empty(); }
  /// Prints the node, and fails if there is one.
  Exit report(const Model& model, const NamedTensors& inputs, const CommonOptions& common) const;

 private:
  bool finds_nan_ = false;
  std::string reference_;
  std::optional<double> tolerance_;
};

}  // namespace treadle::cli
