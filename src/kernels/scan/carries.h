#pragma once

#include "kernels/scan/scan.h"

namespace treadle::kernels {

/// What the pieces of a row pass on to those after them, for devices whose workgroups cannot wait for each other. One
/// kernel records each piece's total, `scan` scans those, and the next kernel reads the results.
class Carries {
 public:
  Carries(Recipe& recipe, const ScanProblem& problem, Index pieces);

  void record(const Builder& k, const Index& row, const Index& piece, const Tuple& total, const Condition& guard) const;
  void scan(Recipe& recipe);
  /// All that comes before a piece.
  Tuple before(const Builder& k, const Index& row, const Index& piece, const Condition& guard) const;

 private:
  Index slot(const Index& row, const Index& piece) const;
  Tuple load(const Builder& k, const Index& row, const Index& piece, const Condition& guard) const;

  const ScanProblem& problem_;
  Index pieces_;
  std::vector<Memory> parts_;
};

}  // namespace treadle::kernels
