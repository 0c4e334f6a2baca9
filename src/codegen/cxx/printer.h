#pragma once

#include "codegen/cxx/spelling.h"
#include "codegen/text/body.h"
#include "ir/capabilities.h"
#include "ir/legalize/storage_barriers.h"

/// Kernels as C++, for the languages that extend it.
namespace treadle::codegen::cxx {

/// Prints the statements of a kernel. A subclass puts a function around them, and says what its language does its own
/// way. The function has `group_id` and `local_id`, and before it stand:
///
///     i8 ... u64, f32, f64        the types that the kernel uses
///     bits_as<T>                  a bitcast
///     float_from_half, half_from_float, count_ones, leading_zeros, fast_exp2, fast_log2
///     shuffle, shuffle_xor, subgroup_barrier
///     compare_exchange(pointer, expected, value), which gives the old value
class Printer {
 public:
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  virtual ~Printer() = default;

 protected:
  struct Language {
    std::string_view name;
    std::string_view function;  ///< The qualifiers of a function that kernels call, with a space after them.
    std::string_view shared;    ///< The same for a variable in shared memory,
    // and for what a pointer to each kind of memory points to.
    std::string_view in_global;
    std::string_view in_shared;
    std::string_view in_local;
  };

  /// Runs every pass on the traced kernel.
  Printer(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Language& language);

  const ir::Kernel& kernel() const { return kernel_; }
  Body& body() { return body_; }

  /// Templates that the statements use, and that every language writes alike.
  std::string common_definitions() const;
  /// Such as "const f32* __restrict buffer0". Globals must be named before the statements are printed.
  std::string declare_global(ir::Id global);
  /// Scalars must be given an alias first.
  const std::string& statements();

  /// The element that an access starts at.
  std::string address(ir::Id access) const;
  /// The same, as a pointer to `type`.
  std::string address_as(ir::Id access, std::string_view type) const;
  [[noreturn]] void refuse(std::string_view what) const;

  virtual std::string barrier(bool orders_globals) const = 0;
  /// The pointer that the atomic functions take.
  virtual std::string atomic_address(ir::Id update) const = 0;
  /// Any but compare_exchange.
  virtual std::string atomic(ir::Id update, const std::string& value) const = 0;
  /// A statement that orders this invocation's accesses, as the whole device sees them.
  virtual std::string fence() const = 0;
  virtual std::string fragment_type(const ir::Type& type) const = 0;
  virtual void write_fragment_operation(ir::Id id) = 0;

 private:
  std::string name_of(const ir::Type& type) const { return type.is_fragment() ? fragment_type(type) : type_name(type); }
  void declare_array(ir::Id memory);
  void write_block(const ir::Block& block);
  void write(ir::Id id);
  void write_pure(ir::Id id);
  void write_nested(std::string_view head, const ir::Block& block);
  void write_branch(ir::Id id);
  void write_loop(ir::Id id);
  std::string accessed(ir::Id access) const;
  void write_load(ir::Id id);
  void write_store(ir::Id id);
  void write_atomic(ir::Id id);

  Language language_;
  ir::Kernel kernel_;
  std::set<ir::Id> storage_barriers_;
  Body body_;
};

}  // namespace treadle::codegen::cxx
