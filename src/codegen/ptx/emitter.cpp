#include "codegen/ptx/emitter.h"

#include <algorithm>

namespace treadle::ptx {
namespace {

constexpr std::array<int, 4> register_widths{predicate_bits, 16, 32, 64};
constexpr std::string_view register_letters = "phrd";

}  // namespace

Emitter::Emitter(const ir::Kernel& kernel, const Target& target)
    : kernel_(&kernel), target_(target), values_(kernel.instructions.size()), reusable_(1) {
  walk(kernel, kernel.body, [&](Id id) { used_.set(static_cast<size_t>(kernel[id].op)); });
}

std::optional<int64_t> Emitter::integer_constant(Id id) const {
  const Instruction& instruction = (*kernel_)[id];
  return instruction.op == Op::constant ? std::optional(instruction.constant().to_integer()) : std::nullopt;
}

Words Emitter::registers(Id id) {
  Words result = values_[id];
  for (std::string& word : result) {
    if (is_register(word)) continue;
    const int bits = storage_of((*kernel_)[id].type).word_bits;
    word = compute(bits, "mov." + word_type(bits), {word});
  }
  return result;
}

std::string Emitter::new_register(int bits) {
  const auto bank = std::ranges::find(register_widths, bits) - register_widths.begin();
  return formatted("%{}{}", register_letters.at(bank), register_counts_.at(bank)++);
}

Words Emitter::new_registers(const ir::Type& type) {
  const Storage storage = storage_of(type);
  Words words(storage.words);
  for (std::string& word : words) word = new_register(storage.word_bits);
  return words;
}

std::string Emitter::compute(int bits, std::string_view opcode, const Words& operands) {
  std::string result = new_register(bits);
  instructions_.append("  ").append(opcode).append(" ").append(result);
  for (const std::string& operand : operands) instructions_.append(", ").append(operand);
  instructions_.append(";\n");
  return result;
}

void Emitter::place_label(std::string_view label) { instructions_.append(label).append(":\n"); }

void Emitter::write(std::string_view instruction) { instructions_.append("  ").append(instruction).append(";\n"); }

std::string Emitter::reuse(const std::string& key, FunctionRef<std::string()> make) {
  for (const auto& block : reusable_) {
    if (const auto found = block.find(key); found != block.end()) return found->second;
  }
  std::string made = make();
  reusable_.back().emplace(key, made);
  return made;
}

std::string Emitter::text() const {
  std::string declarations;
  for (size_t bank = 0; bank < register_widths.size(); ++bank) {
    if (register_counts_[bank] == 0) continue;
    declarations += formatted("  .reg .{} %{}<{}>;\n", word_type(register_widths[bank]), register_letters[bank],
                              register_counts_[bank]);
  }
  return declarations + instructions_;
}

}  // namespace treadle::ptx
