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

DType word_type(DType dtype) { return dtype == DType::f64 ? DType::u64 : DType::u32; }
int elements_per_word(DType dtype) { return byte_width(word_type(dtype)) / byte_width(dtype); }

class GridExchange final : public Exchange {
 public:
  GridExchange(const Builder& k, const ExchangeShape& shape, const Index& member, const Memory& mailbox,
               Index first_turn)
      : Exchange(k, shape, member),
        mailbox_(mailbox.in(k)),
        first_turn_(std::move(first_turn)),
        per_word_(elements_per_word(shape.dtype)),
        row_words_(shape.width() / per_word_),
        piece_words_(std::gcd(row_words_, 16 / byte_width(mailbox.dtype))) {
    k.barrier();
  }

  void send(const Index& turn, const Packet& packet) const override {
    std::vector<Value> words;
    for (size_t i = 0; i < packet.values.size(); i += per_word_)
      words.push_back(encode(std::span(packet.values).subspan(i)));
    mailbox_.store(first_word(turn) + packet.row * row_words_ + column_of(packet) / per_word_,
                   as_vector(words, mailbox_.dtype()), packet.exists && equal(packet.holder, 0), MemoryOrder::relaxed);
  }

  void finish(const Index&) const override { k_.barrier(); }

 private:
  static constexpr int pieces_in_flight = 8;

  Index first_word(const Index& turn) const { return (first_turn_ + turn) * shape_.rows * row_words_; }

  /// The complement of the bits. Only a NaN would give zero, and it becomes another NaN.
  Value encode(std::span<const Value> values) const {
    const auto half_bits = [&](int i) { return cast(bitcast(cast(values[i], shape_.dtype), DType::u16), DType::u32); };
    return max(~(per_word_ == 1 ? bitcast(values[0], mailbox_.dtype()) : half_bits(0) | half_bits(1) << 16), 1);
  }

  Value decode(const Value& word, int element) const {
    return bitcast(per_word_ == 1 ? ~word : cast(~word >> (16 * element), DType::u16), shape_.dtype);
  }

  /// Copies a piece to shared memory, whether or not it has come, and returns its least word.
  Value deliver(const Index& turn, const Index& word, const Value& piece, const Condition& exists) const {
    std::vector<Value> elements;
    Value least;
    for (int i = 0; i < piece_words_; ++i) {
      const Value bits = piece_words_ == 1 ? piece : piece[i];
      least = i == 0 ? bits : min(least, bits);
      for (int element = 0; element < per_word_; ++element) elements.push_back(decode(bits, element));
    }
    operands_.store(place_of(turn, word / row_words_, word % row_words_ * per_word_), as_vector(elements, shape_.dtype),
                    exists);
    return least;
  }

  void await(const Index& turn) const override {
    const int words = shape_.rows * row_words_;
    const int stride = k_.workgroup_size() * piece_words_;
    for (int first = 0; first < words; first += stride * pieces_in_flight) {
      const int count = std::min(static_cast<int>(ceil_div(words - first, stride)), pieces_in_flight);
      const auto word_of = [&](int i) { return first + i * stride + k_.local_index() * piece_words_; };
      k_.do_while([&] {
        std::vector<Value> pieces(count);
        for (int i = 0; i < count; ++i)
          pieces[i] = mailbox_.load_vector(first_word(turn) + word_of(i), piece_words_, word_of(i) < words,
                                           MemoryOrder::relaxed);
        Value missing = k_.value(DType::boolean, 0);
        for (int i = 0; i < count; ++i)
          missing =
              missing | (equal(deliver(turn, word_of(i), pieces[i], word_of(i) < words), 0) & (word_of(i) < words));
        return missing;
      });
    }
    k_.barrier();
  }

  Buffer mailbox_;
  Index first_turn_;
  int per_word_;
  int row_words_;
  int piece_words_;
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

Memory make_mailbox(Recipe& recipe, const ExchangeShape& shape, const Index& turns) {
  return recipe.scratch(word_type(shape.dtype), turns * shape.rows * (shape.width() / elements_per_word(shape.dtype)));
}

}  // namespace treadle::kernels
