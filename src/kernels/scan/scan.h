#pragma once

#include "kernels/scan/monoid.h"

namespace treadle::kernels {

/// Running combinations along rows, each including its own element. The order in which they are combined follows from
/// the sizes alone, so floats have the same bits in every run.
struct ScanProblem {
  Index rows;
  Index length;
  bool across = false;  ///< Whether memory runs from row to row, and not along them.
  Monoid monoid;

  /// Its value does not matter where `guard` fails.
  std::function<Tuple(const Builder& k, const Index& row, const Index& place, const Condition& guard)> load;
  std::function<void(const Builder& k, const Index& row, const Index& place, const Tuple& running,
                     const Condition& guard)>
      store;
};

void scan(Recipe& recipe, const ScanProblem& problem);

/// A scan of a tensor along an axis, which starts afresh wherever the booleans `heads`, of the same shape, are true.
void accumulate(Recipe& recipe, Reducer reducer, int axis, const Input& input, const std::optional<Input>& heads,
                const Output& output);

extern const Variant<ScanProblem> serial_scan;
extern const Variant<ScanProblem> look_back_scan;
extern const Variant<ScanProblem> tiled_scan;

}  // namespace treadle::kernels
