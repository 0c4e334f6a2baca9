#pragma once

#include <string_view>

#include "treadle/function_ref.h"
#include "treadle/kernel/value.h"

namespace treadle::kernel {

/// Anything but `plain` also sees what other workgroups of the same launch have written.
enum class MemoryOrder : uint8_t { plain, relaxed, acquire, release };

enum class Atomic : uint8_t { add, min, max, bit_and, bit_or, exchange, compare_exchange };

enum class LoopHint : uint8_t {
  none,
  unroll,    ///< Once its count is known.
  isolated,  ///< Hoist nothing out: for a long body, where that would only hold registers.
};

/// An array in global, shared or private memory. Neighbouring accesses merge into vectors where alignment allows.
class TREADLE_API Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Value declaration) : declaration_(std::move(declaration)) {}

  DType dtype() const { return declaration_.dtype(); }
  const Value& declaration() const { return declaration_; }

  /// Where `guard` fails, memory is left alone and the result is zero.
  Value load(const Index& index, const Condition& guard = true, MemoryOrder order = MemoryOrder::plain) const;
  /// `index` must be a multiple of `lanes`, a power of two.
  Value load_vector(const Index& index, int lanes, const Condition& guard = true,
                    MemoryOrder order = MemoryOrder::plain) const;
  /// A scalar is converted to the buffer's type.
  void store(const Index& index, const Value& value, const Condition& guard = true,
             MemoryOrder order = MemoryOrder::plain) const;

  /// These return the value from before.
  Value atomic(Atomic operation, const Index& index, const Value& value) const;
  Value compare_exchange(const Index& index, const Value& expected, const Value& value) const;

 private:
  Value declaration_;
};

/// A mutable value, private to the invocation.
class TREADLE_API Variable {
 public:
  Variable() = default;
  explicit Variable(Value declaration) : declaration_(std::move(declaration)) {}

  const Value& declaration() const { return declaration_; }
  Value get() const;
  void set(const Value& value) const;

 private:
  Value declaration_;
};

/// Traces a kernel. C++ loops unroll and C++ functions inline; `loop` and `when` make control flow on the device.
/// Workgroups and grids have one axis: split an index with `/` and `%`.
class TREADLE_API Builder {
 public:
  explicit Builder(ir::Assembler& assembler) : assembler_(&assembler) {}

  ir::Assembler& assembler() const { return *assembler_; }

  int workgroup_size() const;
  /// 0 if the device has no subgroup operations.
  int subgroup_width() const;

  Index workgroup_index() const;
  Index local_index() const;
  Index global_index() const { return workgroup_index() * workgroup_size() + local_index(); }
  Index subgroup_index() const { return local_index() / subgroup_width(); }
  Index lane_index() const { return local_index() % subgroup_width(); }

  /// The buffer passed in position `slot`. Asking again gives the same one.
  Buffer global(int slot, DType dtype, const Index& length) const;
  /// A number passed at launch. Symbols in indices are passed without being declared.
  Value scalar(std::string_view name, DType dtype) const;
  Buffer shared(DType dtype, const Index& length, int alignment = 16) const;
  /// A private array. It lives in registers if every index is constant once loops are unrolled.
  Buffer local(DType dtype, const Index& length) const;
  Variable variable(const Value& initial) const;

  /// `literal`, a number, index or condition, as a value of `dtype`.
  Value value(DType dtype, const Value& literal) const { return literal.in(*assembler_, dtype); }
  /// An integer that the caller knows to be at least 0 and below `size` wherever the result is used.
  Index index(const Value& integer, const Index& size) const;
  Condition condition(const Value& boolean) const;

  void when(const Value& condition, FunctionRef<void()> then) const;
  void when(const Value& condition, FunctionRef<void()> then, FunctionRef<void()> otherwise) const;
  /// Runs `body` for 0 to `count - 1`.
  void loop(const Index& count, FunctionRef<void(const Index&)> body, LoopHint hint = LoopHint::none) const;
  void unrolled(const Index& count, FunctionRef<void(const Index&)> body) const { loop(count, body, LoopHint::unroll); }
  /// Runs `body` until it returns false.
  void do_while(FunctionRef<Value()> body) const;

  /// Every invocation of the workgroup, or of the subgroup, must reach these.
  void barrier() const;
  void subgroup_barrier() const;

  /// Starts a copy of 4, 8 or 16 aligned bytes, or of zeros where `guard` fails.
  void copy_async(const Buffer& shared, const Index& to, const Buffer& global, const Index& from, int elements,
                  const Condition& guard = true) const;
  /// Closes a group of copies.
  void copy_commit() const;
  /// Waits for all but the newest `pending` groups of this invocation.
  void copy_wait(int pending) const;

 private:
  ir::Assembler* assembler_;
};

}  // namespace treadle::kernel
