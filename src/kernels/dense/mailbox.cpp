#include "kernels/dense/mailbox.h"

#include "treadle/kernel/hopper.h"

namespace treadle::kernels::dense {

using experimental::Mbarrier;

Mailbox::Mailbox(const Builder& k, int members, DType dtype, int length)
    : k_(k),
      members_(members),
      length_(length),
      drafts_(k.shared(dtype, 2 * subgroups() * length)),
      messages_(k.shared(dtype, 2 * members * length)) {
  if (members == 1) return;
  arrivals_ = k.shared(DType::u64, 2);
  k.when(k.local_index() < 2, [&] { initialize(Mbarrier{arrivals_, k.local_index()}, 1); });
  experimental::async_fence(k);
  experimental::cluster_barrier(k);
}

void Mailbox::draft(const Index& turn, const Index& position, const Value& value) const {
  drafts_.store((turn % 2 * subgroups() + k_.subgroup_index()) * length_ + position, value);
}

Value Mailbox::drafted(const Index& turn, const Index& subgroup, const Index& position) const {
  return drafts_.load((turn % 2 * subgroups() + subgroup) * length_ + position);
}

void Mailbox::exchange(const Index& turn, FunctionRef<Value(const Index&)> message) const {
  const int pairs = length_ / 2;
  const Index own = k_.workgroup_index() % members_;
  for (int first = 0; first < pairs * members_; first += k_.workgroup_size()) {
    const Index packet = first + k_.local_index();
    k_.when(packet < pairs * members_, [&] {
      const Index position = packet % pairs * 2;
      const Index place = (turn % 2 * members_ + own) * length_ + position;
      const Value pair = make_vector(std::array{message(position), message(position + 1)});
      if (members_ == 1) return messages_.store(place, pair);
      // Members start at different ranks, so that they do not all queue at one.
      cluster_store(messages_, place, (own + packet / pairs) % members_, pair, Mbarrier{arrivals_, turn % 2});
    });
  }
  if (members_ == 1) return k_.barrier();
  const Mbarrier arrival{arrivals_, turn % 2};
  k_.when(equal(k_.local_index(), k_.workgroup_size() - 1),
          [&] { arrive_expecting(arrival, byte_size(messages_.dtype(), int64_t{members_} * length_)); });
  wait(arrival, turn / 2 % 2);
}

Value Mailbox::received(const Index& turn, const Index& member, const Index& position) const {
  return messages_.load((turn % 2 * members_ + member) * length_ + position);
}

}  // namespace treadle::kernels::dense
