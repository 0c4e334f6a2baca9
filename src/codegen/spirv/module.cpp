#include "codegen/spirv/module.h"

namespace treadle::spirv {
namespace {

constexpr Word version_1_2 = 0x00010200;
constexpr Word version_1_5 = 0x00010500;

void extend(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

void append(Words& section, Word opcode, const Words& operands, const Words& more = {}) {
  section.push_back(static_cast<Word>(1 + operands.size() + more.size()) << spv::WordCountShift | opcode);
  extend(section, operands);
  extend(section, more);
}

Words literal(const std::string& text) {
  Words words(text.size() / 4 + 1);
  for (size_t i = 0; i < text.size(); ++i) words[i / 4] |= Word{static_cast<uint8_t>(text[i])} << i % 4 * 8;
  return words;
}

}  // namespace

Module::Module(Flavor flavor, std::string entry_point) : flavor_(flavor), entry_point_(std::move(entry_point)) {
  need(is_shader() ? spv::CapabilityShader : spv::CapabilityKernel);
  need(is_shader() ? spv::CapabilityVulkanMemoryModel : spv::CapabilityAddresses);
}

void Module::need(Word capability, const std::string& extension) {
  capabilities_.insert(capability);
  if (!extension.empty()) extensions_.insert(extension);
}

void Module::execution_mode(spv::ExecutionMode mode, const Words& operands) {
  append(modes_, spv::OpExecutionMode, {function_, mode}, operands);
}

void Module::decorate(Word id, spv::Decoration decoration, const Words& operands) {
  append(decorations_, spv::OpDecorate, {id, decoration}, operands);
}

Word Module::type(Word opcode, const Words& operands) {
  Words key{opcode};
  extend(key, operands);
  Word& id = declared_[key];
  if (id == 0) append(declarations_, opcode, {id = fresh_id()}, operands);
  return id;
}

Word Module::constant(spv::Op opcode, Word type, const Words& operands) {
  Words key{opcode, type};
  extend(key, operands);
  Word& id = declared_[key];
  if (id == 0) append(declarations_, opcode, {type, id = fresh_id()}, operands);
  return id;
}

Word Module::integer_type(int width) {
  if (width != 32) need(width == 8 ? spv::CapabilityInt8 : width == 16 ? spv::CapabilityInt16 : spv::CapabilityInt64);
  return type(spv::OpTypeInt, {static_cast<Word>(width), 0});
}

Word Module::float_type(int width) {
  if (width != 32) need(width == 16 ? spv::CapabilityFloat16 : spv::CapabilityFloat64);
  return type(spv::OpTypeFloat, {static_cast<Word>(width)});
}

Word Module::array_type(Word element, Word length, Word stride) {
  Word& id = declared_[{spv::OpTypeArray, element, length, stride}];
  if (id != 0) return id;
  id = fresh_id();
  if (length == 0) {
    append(declarations_, spv::OpTypeRuntimeArray, {id, element});
  } else {
    append(declarations_, spv::OpTypeArray, {id, element, integer(length)});
  }
  if (stride != 0) decorate(id, spv::DecorationArrayStride, {stride});
  return id;
}

Word Module::block_type(Word member, Word offset) {
  const Word id = fresh_id();
  append(declarations_, spv::OpTypeStruct, {id, member});
  decorate(id, spv::DecorationBlock);
  append(decorations_, spv::OpMemberDecorate, {id, 0, spv::DecorationOffset, offset});
  return id;
}

Word Module::variable(spv::StorageClass storage, Word type) {
  const Word pointer = this->type(spv::OpTypePointer, {storage, type});
  const Word id = fresh_id();
  const bool is_local = storage == spv::StorageClassFunction;
  append(is_local ? locals_ : declarations_, spv::OpVariable, {pointer, id, storage});
  if (is_shader() ? !is_local : storage == spv::StorageClassInput) interface_.push_back(id);
  return id;
}

Word Module::parameter(Word type) {
  const Word id = fresh_id();
  parameter_types_.push_back(type);
  append(parameters_, spv::OpFunctionParameter, {type, id});
  return id;
}

Word Module::value(Word opcode, Word type, const Words& operands) {
  const Word id = fresh_id();
  append(code_, opcode, {type, id}, operands);
  return id;
}

Word Module::extended(Word glsl_function, Word opencl_function, Word type, const Words& operands) {
  const Word id = fresh_id();
  append(code_, spv::OpExtInst, {type, id, library_, is_shader() ? glsl_function : opencl_function}, operands);
  return id;
}

void Module::statement(Word opcode, const Words& operands) { append(code_, opcode, operands); }

void Module::label(Word id) {
  statement(spv::OpLabel, {id});
  label_ = id;
}

Words Module::finish() {
  const Word void_type = type(spv::OpTypeVoid);
  Words signature{void_type};
  extend(signature, parameter_types_);
  const Word function_type = type(spv::OpTypeFunction, signature);

  Words words{spv::MagicNumber, is_shader() ? version_1_5 : version_1_2, 0, next_id_, 0};
  for (const Word capability : capabilities_) append(words, spv::OpCapability, {capability});
  for (const std::string& extension : extensions_) append(words, spv::OpExtension, literal(extension));
  append(words, spv::OpExtInstImport, {library_}, literal(is_shader() ? "GLSL.std.450" : "OpenCL.std"));
  append(words, spv::OpMemoryModel,
         is_shader() ? Words{spv::AddressingModelLogical, spv::MemoryModelVulkan}
                     : Words{spv::AddressingModelPhysical64, spv::MemoryModelOpenCL});
  Words entry_point{is_shader() ? spv::ExecutionModelGLCompute : spv::ExecutionModelKernel, function_};
  extend(entry_point, literal(entry_point_));
  append(words, spv::OpEntryPoint, entry_point, interface_);
  for (const Words* section : {&modes_, &decorations_, &declarations_}) extend(words, *section);

  append(words, spv::OpFunction, {void_type, function_, spv::FunctionControlMaskNone, function_type});
  extend(words, parameters_);
  append(words, spv::OpLabel, {first_label_});
  extend(words, locals_);
  extend(words, code_);
  append(words, spv::OpReturn, {});
  append(words, spv::OpFunctionEnd, {});
  return words;
}

}  // namespace treadle::spirv
