#pragma once

#include "kernels/recurrent/unit.h"

namespace treadle::kernels {

/// The part of a layer that one workgroup computes: some units of some sequences.
struct RecurrentTile {
  Index direction;
  Index first_unit;
};

/// The vectors that a round multiplies, one for each sequence of a tile. Rows are padded with zeros.
struct OperandRows {
  Buffer memory;
  Index offset;
  Index stride;
  Index rows;  ///< Those past it read as zero.
};

/// Neighbouring elements of the next operand, which `holders` invocations all have.
struct Packet {
  Index row;
  Index unit;  ///< Within the tile.
  std::vector<Value> values;
  Index holder = 0;
  int holders = 1;
  Condition exists = true;
};

/// How a workgroup multiplies its units' recurrent weights, and which invocation is left with which sums.
class RecurrentProduct {
 public:
  /// A unit of a sequence, within the tile.
  struct Share {
    Index row;
    Index unit;
    Condition exists = true;
    Condition writes = true;
  };
  /// By share, then by gate of the round.
  using Sums = std::vector<std::vector<Value>>;

  virtual ~RecurrentProduct() = default;

  virtual std::vector<Share> shares() const = 0;
  /// Every invocation must call these.
  virtual Sums multiply(const Cell::Round& round, const OperandRows& operand) const = 0;
  /// Groups one value a share. With `gather`, it is worth a shuffle to have fewer packets.
  virtual std::vector<Packet> pack(const std::vector<Value>& values, bool gather) const = 0;
};

/// The unit that `share` names, in a tile whose sequences start at `first_row`.
inline Unit unit_of(const Builder& k, const RecurrentProblem& problem, const RecurrentTile& tile,
                    const Index& first_row, const RecurrentProduct::Share& share) {
  const Index row = first_row + share.row;
  const Index unit = tile.first_unit + share.unit;
  return {k,
          problem,
          {tile.direction, row, unit, share.exists && row < problem.batch && unit < problem.hidden, share.writes}};
}

}  // namespace treadle::kernels
