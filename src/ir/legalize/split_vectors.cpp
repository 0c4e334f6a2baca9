#include <map>

#include "ir/legalize/access.h"
#include "ir/legalize/legalize.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

using kernel::Value;

class VectorSplitter : public Rewriter {
 public:
  VectorSplitter(const Kernel& kernel, const Capabilities& capabilities, PartialAccess partial_access)
      : Rewriter(kernel, capabilities) {
    for (const Id id : kernel.declarations) {
      if (is_memory(kernel[id].op)) widths_[id] = std::min(4, 16 / byte_width(kernel[id].type.dtype));
    }
    walk(kernel, kernel.body, [&](Id id) {
      const Instruction& access = kernel[id];
      if (is_atomic_access(access)) widths_[access.operands[0]] = 1;
      if (!is_load_or_store(access.op) || partial_access == PartialAccess::loads_and_stores) return;
      if (access.op == Op::load && partial_access == PartialAccess::loads) return;
      int& width = widths_[access.operands[0]];
      width = std::min<int>(width, accessed_type(kernel, access).lanes);
    });
  }

 private:
  Id rewrite(Id id) override {
    const Instruction& access = source()[id];
    if (!is_load_or_store(access.op)) return copy(id);
    const Type type = accessed_type(source(), access);
    const int width = widths_.at(access.operands[0]);
    if (type.lanes <= width) return copy(id);

    std::vector<Value> loaded;
    for (int first = 0; first < type.lanes; first += width) {
      Instruction part = translated(id);
      part.operands[1] = (operand(id, 1) + first).id();
      if (access.op == Op::store) {
        part.operands[3] = make_vector(elements(operand(id, 3), first, width)).id();
        out().add(std::move(part));
      } else {
        part.type = Type::vector(type.dtype, width);
        for (const Value& element : elements({out(), out().add(std::move(part))}, 0, width)) loaded.push_back(element);
      }
    }
    return loaded.empty() ? no_id : make_vector(loaded).id();
  }

  static std::vector<Value> elements(const Value& vector, int first, int count) {
    std::vector<Value> part;
    for (int i = first; i < first + count; ++i) part.push_back(vector[i]);
    return part;
  }

  std::map<Id, int> widths_;
};

}  // namespace

Kernel split_vectors(const Kernel& kernel, const Capabilities& capabilities, PartialAccess partial_access) {
  return VectorSplitter(kernel, capabilities, partial_access).run();
}

}  // namespace treadle::ir
