#pragma once

#include <array>
#include <bitset>
#include <unordered_map>

#include "base/format.h"
#include "codegen/ptx/target.h"
#include "codegen/ptx/types.h"
#include "ir/kernel.h"

namespace treadle::ptx {

using ir::Id;
using ir::Instruction;
using ir::Op;

/// The text of one kernel's body, and the registers that its values are in. Only variables and loop counters change
/// once they are defined, so values share registers freely.
class Emitter {
 public:
  Emitter(const ir::Kernel& kernel, const Target& target);

  const ir::Kernel& kernel() const { return *kernel_; }
  const Target& target() const { return target_; }
  const Instruction& operator[](Id id) const { return (*kernel_)[id]; }
  bool kernel_uses(Op op) const { return used_[static_cast<size_t>(op)]; }
  std::optional<int64_t> integer_constant(Id id) const;

  /// Notes that the text needs this version of PTX, such as 78 for 7.8.
  void require_version(int version) { version_ = std::max(version_, version); }
  int version() const { return version_; }

  void define(Id id, Words words) { values_[id] = std::move(words); }
  const Words& words(Id id) const { return values_[id]; }
  /// A scalar's register or literal.
  const std::string& operand(Id id) const { return values_[id].at(0); }
  /// The same as `words`, with any literal moved into a register.
  Words registers(Id id);
  std::string in_register(Id id) { return registers(id).at(0); }

  std::string new_register(int bits);
  Words new_registers(const ir::Type& type);
  std::string new_label() { return formatted("$L{}", label_count_++); }

  template <class... Args>
  void line(std::string_view pattern, const Args&... arguments) {
    write(formatted(pattern, arguments...));
  }
  /// Writes `opcode result, operands...` and gives the new register of `bits` that holds the result.
  std::string compute(int bits, std::string_view opcode, const Words& operands);
  void place_label(std::string_view label);

  /// What `make` gave for `key` earlier in this block or in one around it; else what it gives now.
  std::string reuse(const std::string& key, FunctionRef<std::string()> make);
  void open_block() { reusable_.emplace_back(); }
  void close_block() { reusable_.pop_back(); }

  /// The register declarations and the instructions.
  std::string text() const;

 private:
  void write(std::string_view instruction);

  const ir::Kernel* kernel_;
  Target target_;
  std::bitset<256> used_;
  int version_ = 0;
  std::vector<Words> values_;
  std::array<int, 4> register_counts_{};
  int label_count_ = 0;
  std::vector<std::unordered_map<std::string, std::string>> reusable_;
  std::string instructions_;
};

}  // namespace treadle::ptx
