#pragma once

#include "device/cpu/code.h"

// How routines reach their registers.
namespace treadle::device::cpu {

template <class T>
T* result_of(const Step* step, std::byte* frame) {
  return reinterpret_cast<T*>(frame + step->result);
}

/// An operand of a step. Its positions count the padding at the end of each row.
template <class T>
class Input {
 public:
  Input(const Step* step, std::byte* frame, int position)
      : first_(frame + step->operands[position].offset), stride_(step->operands[position].stride) {}

  const T* chunk(size_t number) const { return reinterpret_cast<const T*>(first_ + number * stride_); }
  const T* address(size_t position) const {
    return reinterpret_cast<const T*>(first_ + position * (stride_ / chunk_lanes));
  }
  T operator[](size_t position) const { return *address(position); }
  bool is_uniform() const { return stride_ == 0; }

 private:
  const std::byte* first_;
  size_t stride_;
};

/// An array operand, with elements of type `T`.
template <class T>
class Array {
 public:
  Array(const Step* step, std::byte* frame, int position)
      : frame_(frame),
        memory_(reinterpret_cast<const Memory*>(frame + step->operands[position].offset)),
        data_(reinterpret_cast<T*>(memory_->address)),
        length_(memory_->length) {}

  T* data() const { return data_; }
  int64_t length() const { return length_; }
  bool contains(int64_t index) const { return static_cast<uint64_t>(index) < static_cast<uint64_t>(length_); }

  /// Notes an access outside the array, and gives the step that ends the kernel.
  const Step* fault(int64_t index) const {
    *reinterpret_cast<Fault*>(frame_) = {memory_, index};
    return nullptr;
  }

 private:
  std::byte* frame_;
  const Memory* memory_;
  T* data_;
  int64_t length_;
};

}  // namespace treadle::device::cpu
