#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <spirv/unified1/spirv.hpp>

namespace treadle::spirv {

using Word = uint32_t;
using Words = std::vector<Word>;

/// Writes a module that has one function, keeping its sections in order. Results are named by their id, a `Word`.
class Module {
 public:
  /// A shader is for Vulkan, and a kernel for OpenCL and Level Zero.
  enum class Flavor : uint8_t { shader, kernel };

  Module(Flavor flavor, std::string entry_point);

  bool is_shader() const { return flavor_ == Flavor::shader; }
  Word fresh_id() { return next_id_++; }
  void need(Word capability, const std::string& extension = "");
  void execution_mode(spv::ExecutionMode mode, const Words& operands);
  void decorate(Word id, spv::Decoration decoration, const Words& operands = {});

  /// Equal types are one, as are equal constants.
  Word type(Word opcode, const Words& operands = {});
  Word constant(spv::Op opcode, Word type, const Words& operands = {});

  Word bool_type() { return type(spv::OpTypeBool); }
  /// Integers have no sign: operations do.
  Word integer_type(int width = 32);
  Word float_type(int width);
  Word vector_type(Word element, Word count) {
    return count == 1 ? element : type(spv::OpTypeVector, {element, count});
  }
  /// A `length` of 0 is left to the binding. A `stride` of 0 is left to the driver.
  Word array_type(Word element, Word length, Word stride);
  /// An interface block with one member.
  Word block_type(Word member, Word offset);
  Word integer(Word value) { return constant(spv::OpConstant, integer_type(), {value}); }

  Word variable(spv::StorageClass storage, Word type);
  /// The next one of a kernel's function.
  Word parameter(Word type);

  /// These add to the function.
  Word value(Word opcode, Word type, const Words& operands);
  Word extended(Word glsl_function, Word opencl_function, Word type, const Words& operands);
  void statement(Word opcode, const Words& operands);
  void label(Word id);
  Word current_label() const { return label_; }

  Words finish();

 private:
  Flavor flavor_;
  std::string entry_point_;
  Word next_id_ = 1;
  Word function_ = fresh_id();
  Word first_label_ = fresh_id();
  Word label_ = first_label_;
  Word library_ = fresh_id();

  std::set<Word> capabilities_;
  std::set<std::string> extensions_;
  std::map<Words, Word> declared_;
  Words interface_;
  Words modes_;
  Words decorations_;
  Words declarations_;
  Words parameter_types_;
  Words parameters_;
  Words locals_;
  Words code_;
};

}  // namespace treadle::spirv
