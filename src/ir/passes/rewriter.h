#pragma once

#include "ir/assembler.h"

namespace treadle::ir {

/// The skeleton of a pass: it copies a kernel through an assembler, and a subclass changes what it cares about.
class Rewriter {
 public:
  Rewriter(const Kernel& source, const Capabilities& capabilities);
  virtual ~Rewriter() = default;

  Kernel run();

 protected:
  /// Emits what replaces the source's instruction `id`, and returns the value that stands for it.
  virtual Id rewrite(Id id) { return copy(id); }
  /// Emits the kernel's body; override it to put code around.
  virtual void rewrite_body() { rewrite_block(source().body); }

  Id copy(Id id);
  void rewrite_block(const Block& block);
  /// The source's instruction with its operands and symbols replaced, and without its blocks.
  Instruction translated(Id id) const;

  const Kernel& source() const { return source_; }
  Assembler& out() { return out_; }
  kernel::Builder builder() { return kernel::Builder(out_); }

  Id mapped(Id id) const { return mapping_[id]; }
  void map(Id id, Id value) { mapping_[id] = value; }
  /// The new value of an operand of the source's instruction `id`, to compute with.
  kernel::Value operand(Id id, size_t position) { return {out_, mapped(source_[id].operands[position])}; }

  /// Replacements to make in every expression from here on.
  sym::Substitution& symbols() { return symbols_; }

 private:
  const Kernel& source_;
  Assembler out_;
  std::vector<Id> mapping_;
  sym::Substitution symbols_;
};

}  // namespace treadle::ir
