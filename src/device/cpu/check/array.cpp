#include "device/cpu/check/array.h"

#include <cstring>

#include "base/error.h"
#include "base/math.h"

namespace treadle::device::cpu::check {
namespace {

/// Calls `body` with a constant, so that copies of that size compile to moves.
template <class Body>
void with_size(int bytes, const Body& body) {
  switch (bytes) {
    case 1: return body(std::integral_constant<size_t, 1>());
    case 2: return body(std::integral_constant<size_t, 2>());
    case 4: return body(std::integral_constant<size_t, 4>());
    default: return body(std::integral_constant<size_t, 8>());
  }
}

bool conflicts(const Stamp& earlier, const Observer& observer, const Stamp& stamp) {
  return !observer.follows(earlier, stamp.lane) && !(earlier.atomic && stamp.atomic);
}

}  // namespace

Array::Array(std::string name, DType dtype, int64_t length, bool is_shared)
    : Array(std::move(name), dtype, length, nullptr, nullptr, is_shared) {
  owned_data_.resize(length * element_bytes_);
  owned_written_.resize(length * element_bytes_);
  data_ = owned_data_.data();
  written_ = owned_written_.data();
}

Array::Array(std::string name, DType dtype, int64_t length, std::byte* data, uint8_t* written, bool is_shared)
    : name_(std::move(name)),
      dtype_(dtype),
      element_bytes_(byte_width(dtype)),
      length_(length),
      data_(data),
      written_(written),
      pages_(is_shared ? ceil_div(length, page_length) : 0) {
  require<Unsupported>(element_bytes_ >= 1 && element_bytes_ <= 8, "{} cannot hold {}", name_, dtype);
}

std::string Array::describe(std::string_view verb, int64_t index) const {
  return formatted("{} element {} of {}", verb, index, name_);
}

void Array::check_alignment(int64_t index, int64_t bytes) const {
  if (index * element_bytes_ % bytes == 0) return;
  fail<DeviceLost>("misaligned: element {} of {} is not on a multiple of {} bytes", index, name_, bytes);
}

inline void Array::check_bounds(int64_t index, std::string_view verb) const {
  if (index < 0 || index >= length_) [[unlikely]]
    fail<DeviceLost>("out of bounds: it {}, which has {}", describe(verb, index), length_);
}

inline Array::History& Array::history(int64_t index) {
  auto& page = pages_[index / page_length];
  if (!page) page = std::make_unique<std::array<History, page_length>>();
  return (*page)[index % page_length];
}

inline Word Array::value_at(int64_t index) const {
  Word value = 0;
  with_size(element_bytes_, [&](auto size) { std::memcpy(&value, data_ + index * size, size); });
  return dtype_ == DType::boolean && value != 0 ? 1 : value;
}

Word Array::read(int64_t index, const Observer& observer, const Stamp& stamp, const Clock* fenced) {
  check_bounds(index, "reads");
  if (written_[index * element_bytes_] == 0) [[unlikely]]
    fail<DeviceLost>("unwritten memory: it {} before anything has written it", describe("reads", index));
  if (pages_.empty()) return value_at(index);

  History& past = history(index);
  if (conflicts(past.write, observer, stamp)) throw Race{describe("reads", index), true, past.write};
  if (fenced != nullptr && !past.write.copy_engine && !fenced->covers(past.write))
    fail<DeviceLost>("missing async_fence: it {}, which %{} wrote", describe("reads", index), past.write.instruction);
  const Stamp& first = past.reads[0];
  const bool supersedes =
      observer.follows(first, stamp.lane) || (first.agent == stamp.agent && first.lane == stamp.lane);
  past.reads[supersedes ? 0 : 1] = stamp;
  return value_at(index);
}

bool Array::write(int64_t index, Word value, const Observer& observer, const Stamp& stamp) {
  check_bounds(index, "writes");
  const bool changes = written_[index * element_bytes_] == 0 || value_at(index) != value;
  if (!pages_.empty()) {
    History& past = history(index);
    if (changes && conflicts(past.write, observer, stamp)) throw Race{describe("writes", index), true, past.write};
    for (const Stamp& read : past.reads) {
      if (conflicts(read, observer, stamp)) throw Race{describe("writes", index), false, read};
    }
    past = {stamp, stamp.atomic ? past.reads : std::array<Stamp, 2>{}};
  }
  with_size(element_bytes_, [&](auto size) {
    std::memcpy(data_ + index * size, &value, size);
    std::memset(written_ + index * size, 1, size);
  });
  return changes;
}

}  // namespace treadle::device::cpu::check
