#include "kernels/recurrent/exchange.h"

#include <algorithm>
#include <numeric>

#include "base/math.h"
#include "treadle/kernel/hopper.h"

namespace treadle::kernels {
namespace {

using kernel::MemoryOrder;

Value as_vector(const std::vector<Value>& values, DType dtype) {
  std::vector<Value> elements;
  for (const Value& value : values) elements.push_back(cast(value, dtype));
  return elements.size() == 1 ? elements[0] : make_vector(elements);
}

class WorkgroupExchange final : public Exchange {
 public:
  WorkgroupExchange(const Builder& k, const ExchangeShape& shape) : Exchange(k, shape, 0) { k.barrier(); }

  void send(const Index& turn, const Packet& packet) const override {
    operands_.store(place_of(turn, packet.row, packet.unit), as_vector(packet.values, shape_.dtype),
                    packet.exists && equal(packet.holder, 0));
  }

 private:
  void await(const Index&) const override { k_.barrier(); }
};

class ClusterExchange final : public Exchange {
 public:
  ClusterExchange(const Builder& k, const ExchangeShape& shape, const Index& member)
      : Exchange(k, shape, member), barriers_(k.shared(DType::u64, 2)) {
    k.when(k.local_index() < 2, [&] { initialize(barrier_of(k.local_index()), 1); });
    experimental::async_fence(k);
    experimental::cluster_barrier(k);
  }

  bool wants_few_packets() const override { return true; }

  void send(const Index& turn, const Packet& packet) const override {
    const Value values = as_vector(packet.values, shape_.dtype);
    k_.subgroup_barrier();
    for (int first = 0; first < shape_.members; first += packet.holders) {
      const Index distance = first + packet.holder;
      // Members start at different ranks, so that they do not all queue at one.
      k_.when(packet.exists && distance < shape_.members, [&] {
        cluster_store(operands_, place_of(turn, packet.row, column_of(packet)), (member_ + distance) % shape_.members,
                      values, barrier_of(turn));
      });
    }
  }

  /// A workgroup must outlive the stores that are on their way to it.
  void finish(const Index& last_turn) const override { await(last_turn); }

 private:
  experimental::Mbarrier barrier_of(const Index& turn) const { return {barriers_, turn % 2}; }

  void await(const Index& turn) const override {
    k_.when(equal(k_.local_index(), 0), [&] {
      arrive_expecting(barrier_of(turn), byte_size(shape_.dtype, int64_t{shape_.rows} * shape_.width()));
    });
    wait(barrier_of(turn), turn / 2 % 2);
  }

  Buffer barriers_;
};

Value bits_of(const Value& number) {
  const int width = bit_width(number.dtype());
  return bitcast(number, width == 16 ? DType::u16 : width == 32 ? DType::u32 : DType::u64);
}

class GridExchange final : public Exchange {
 public:
  GridExchange(const Builder& k, const ExchangeShape& shape, const Index& member, const Memory& mailbox,
               Index first_turn)
      : Exchange(k, shape, member),
        mailbox_(mailbox.in(k)),
        first_turn_(std::move(first_turn)),
        piece_(std::gcd(shape.width(), 16 / byte_width(shape.dtype))) {
    k.barrier();
  }

  void send(const Index& turn, const Packet& packet) const override {
    std::vector<Value> posted;
    for (const Value& value : packet.values)
      posted.push_back(select(equal(bits_of(cast(value, shape_.dtype)), 0), -0.0, value));
    mailbox_.store(start_of(turn) + packet.row * shape_.width() + column_of(packet), as_vector(posted, shape_.dtype),
                   packet.exists && equal(packet.holder, 0), MemoryOrder::relaxed);
  }

  void finish(const Index&) const override { k_.barrier(); }

 private:
  static constexpr int pieces_in_flight = 8;

  int size() const { return shape_.rows * shape_.width(); }
  Index start_of(const Index& turn) const { return (first_turn_ + turn) * size(); }

  /// The two halves of a word are posted by one store, so either tells of both.
  Value is_incomplete(const Value& piece) const {
    if (piece_ == 1) return equal(bits_of(piece), 0);
    Value incomplete = k_.value(DType::boolean, 0);
    for (int i = 0; i < piece_; i += std::max(4 / byte_width(shape_.dtype), 1))
      incomplete = incomplete | equal(bits_of(piece[i]), 0);
    return incomplete;
  }

  /// Copies pieces to shared memory, whether or not they have come, and says if any has not.
  Value try_fetching(const Index& turn, const std::vector<Index>& positions) const {
    std::vector<Value> pieces;
    for (const Index& at : positions)
      pieces.push_back(mailbox_.load_vector(start_of(turn) + at, piece_, at < size(), MemoryOrder::relaxed));
    Value missing = k_.value(DType::boolean, 0);
    for (size_t i = 0; i < pieces.size(); ++i) {
      const Index& at = positions[i];
      operands_.store(place_of(turn, at / shape_.width(), at % shape_.width()), pieces[i], at < size());
      missing = missing | (is_incomplete(pieces[i]) & (at < size()));
    }
    return missing;
  }

  void await(const Index& turn) const override {
    for (int first = 0; first < size();) {
      std::vector<Index> positions;
      for (; first < size() && positions.size() < pieces_in_flight; first += k_.workgroup_size() * piece_)
        positions.push_back(first + k_.local_index() * piece_);
      k_.do_while([&] { return try_fetching(turn, positions); });
    }
    k_.barrier();
  }

  Buffer mailbox_;
  Index first_turn_;
  int piece_;  ///< The elements of one load.
};

}  // namespace

Exchange::Exchange(const Builder& k, const ExchangeShape& shape, Index member)
    : k_(k),
      shape_(shape),
      member_(std::move(member)),
      operands_(k.shared(shape.dtype, 2 * shape.rows * shape.stride)) {
  const int padding = shape.stride - shape.width();
  if (padding == 0) return;
  k.loop(ceil_div(2 * shape.rows * padding, k.workgroup_size()), [&](const Index& pass) {
    const Index i = pass * k.workgroup_size() + k.local_index();
    operands_.store(i / padding * shape.stride + shape.width() + i % padding, 0, i < 2 * shape.rows * padding);
  });
}

OperandRows Exchange::receive(const Index& turn) const {
  await(turn);
  return {operands_, place_of(turn, 0, 0), shape_.stride, shape_.rows};
}

std::unique_ptr<Exchange> exchange_in_workgroup(const Builder& k, const ExchangeShape& shape) {
  return std::make_unique<WorkgroupExchange>(k, shape);
}

std::unique_ptr<Exchange> exchange_in_cluster(const Builder& k, const ExchangeShape& shape, const Index& member) {
  return std::make_unique<ClusterExchange>(k, shape, member);
}

std::unique_ptr<Exchange> exchange_in_grid(const Builder& k, const ExchangeShape& shape, const Index& member,
                                           const Memory& mailbox, const Index& first_turn) {
  return std::make_unique<GridExchange>(k, shape, member, mailbox, first_turn);
}

}  // namespace treadle::kernels
