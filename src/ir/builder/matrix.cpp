#include "treadle/kernel/matrix.h"

#include <algorithm>

#include "base/error.h"
#include "ir/assembler.h"

namespace treadle::kernel {
namespace {

ir::Type fragment_type(const ir::Assembler& out, const MatrixShape& shape, FragmentRole role) {
  const ir::Capabilities& capabilities = out.capabilities();
  require<Unsupported>(std::ranges::count(capabilities.matrix_shapes, shape) != 0,
                       "this device has no {}x{}x{} product of {}", shape.m, shape.n, shape.k, shape.input);
  return ir::Type::fragment(shape, role, capabilities.subgroup_width);
}

}  // namespace

Value fill_accumulator(const Builder& k, const MatrixShape& shape, const Value& element) {
  ir::Assembler& out = k.assembler();
  return {out, out.add({ir::Op::fragment_fill,
                        fragment_type(out, shape, FragmentRole::accumulator),
                        {k.value(shape.accumulator, element).id()}})};
}

Value load_fragment(const MatrixShape& shape, FragmentRole role, const Buffer& shared, const Index& index,
                    const Index& stride, bool column_major) {
  ir::Assembler& out = *shared.declaration().assembler();
  return {out, out.add({ir::Op::fragment_load,
                        fragment_type(out, shape, role),
                        {shared.declaration().id(), out.index(index), out.index(stride)},
                        {column_major ? 1 : 0}})};
}

void store_accumulator(const Buffer& shared, const Index& index, const Index& stride, const Value& fragment) {
  ir::Assembler& out = *shared.declaration().assembler();
  out.add({ir::Op::fragment_store,
           ir::Type::none(),
           {shared.declaration().id(), out.index(index), out.index(stride), fragment.id()}});
}

Value mma(const Value& a, const Value& b, const Value& accumulator) {
  ir::Assembler& out = *accumulator.assembler();
  return {out, out.add({ir::Op::mma, out[accumulator.id()].type, {a.id(), b.id(), accumulator.id()}})};
}

}  // namespace treadle::kernel
