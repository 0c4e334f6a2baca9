#pragma once

#include <memory>

#include "kernels/recurrent/product.h"

namespace treadle::kernels {

/// `members` workgroups each compute a `slice` of every one of `rows` operands, and all need the whole.
struct ExchangeShape {
  DType dtype = DType::f32;
  int members = 1;
  int slice = 0;
  int rows = 0;
  int stride = 0;  ///< Of the rows in shared memory.

  int width() const { return members * slice; }
  int64_t shared_bytes() const { return byte_size(dtype, 2 * int64_t{rows} * stride) + 32; }
};

/// Brings each round's operand into the shared memory of every member. Turns count the rounds, from 0.
///
/// Turns alternate between two buffers. That is enough: nobody can send turn n + 2 before having all of turn n + 1,
/// which each member sends only after reading turn n.
class Exchange {
 public:
  Exchange(const Builder& k, const ExchangeShape& shape, Index member);
  virtual ~Exchange() = default;

  /// Whether packets cost enough to be gathered.
  virtual bool wants_few_packets() const { return false; }
  virtual void send(const Index& turn, const Packet& packet) const = 0;
  /// Every invocation must call these. The last turn is sent, but finished instead of received.
  OperandRows receive(const Index& turn) const;
  virtual void finish(const Index& /*last_turn*/) const {}

 protected:
  virtual void await(const Index& turn) const = 0;

  Index place_of(const Index& turn, const Index& row, const Index& column) const {
    return (turn % 2 * shape_.rows + row) * shape_.stride + column;
  }
  Index column_of(const Packet& packet) const { return member_ * shape_.slice + packet.unit; }

  const Builder& k_;
  ExchangeShape shape_;
  Index member_;
  Buffer operands_;
};

std::unique_ptr<Exchange> exchange_in_workgroup(const Builder& k, const ExchangeShape& shape);

/// Members store into each other's shared memory, and count the bytes that arrive on mbarriers.
std::unique_ptr<Exchange> exchange_in_cluster(const Builder& k, const ExchangeShape& shape, const Index& member);

/// Members post to global memory, and poll it. The mailbox starts as zeros and has room for every turn, and a zero is
/// posted as -0. So an element is its own flag, and a turn takes one trip through the cache and no fence.
std::unique_ptr<Exchange> exchange_in_grid(const Builder& k, const ExchangeShape& shape, const Index& member,
                                           const Memory& mailbox, const Index& first_turn);

}  // namespace treadle::kernels
