#include "distributed/operations.h"

#include "base/error.h"
#include "distributed/world.h"
#include "graph/primitives/procedure.h"
#include "kernels/pointwise/pointwise.h"
#include "lazy/defer.h"
#include "ops/views.h"
#include "treadle/array.h"

namespace treadle::distributed {
namespace {

using ops::Value;

Value exchanged(std::string_view name, Collective collective, const Value& x, const ops::Shape& shape) {
  World* const world = World::get();
  if (world == nullptr) return ops::reshape(x, shape);
  collective.dtype = x.dtype();
  const kernels::Transfer transfer = [=](runtime::Context& context, const device::BufferView& from,
                                         const device::BufferView& to) {
    Collective sized = collective;
    sized.count = from.bytes / byte_width(collective.dtype);
    world->run(sized, context, from, to);
  };
  const auto schedule = [=](kernels::Recipe& recipe, std::span<const kernels::Input> in,
                            std::span<const kernels::Output> out) {
    using kernel::Builder;
    const kernels::Strided from =
        kernels::materialize(recipe, in[0].dtype, in[0].shape,
                             [&](const Builder& k, const ops::Coordinates& at) { return in[0].load(k, at, true); });
    const sym::AxisOrder order = sym::row_major_order(shape.size());
    const kernels::Input to = kernels::Input::from(recipe.scratch(in[0].dtype, shape, order), shape, order);
    recipe.transfer(transfer, from.memory, to.strided->memory);
    kernels::for_each_element(
        recipe, name, shape, order, out[0].dtype,
        [&](const Builder& k, const ops::Coordinates& at) { out[0].store(k, at, to.load(k, at, true), true); });
  };
  return apply_primitive(graph::Procedure(name, schedule), {x}, {x.dtype(), shape});
}

Value reduced(std::string_view name, Collective::Kind kind, const Value& x, Operation operation,
              const ops::Shape& shape) {
  const bool averages = operation == Operation::mean;
  require(averages ? is_float(x.dtype()) : x.dtype() != DType::boolean, "expected {}, got {}",
          averages ? "floats" : "numbers", x.dtype());
  const Value total =
      exchanged(name, {.kind = kind, .operation = averages ? Operation::sum : operation}, ops::widen(x), shape);
  return ops::cast(averages ? ops::operator/(total, size()) : total, x.dtype());
}

Value share_of_reduction(const Value& x, Operation operation) {
  require(x.rank() > 0 && ops::hints().decide(equal(x.shape()[0], size())),
          "the first axis must have an entry for each of {} ranks, got the shape {}", size(), ops::describe(x.shape()));
  return reduced("reduce_scatter", Collective::Kind::reduce_scatter, x, operation,
                 {x.shape().begin() + 1, x.shape().end()});
}

Value gathered(const Value& x) {
  ops::Shape shape = x.shape();
  shape.insert(shape.begin(), size());
  return exchanged("all_gather", {Collective::Kind::all_gather}, x, shape);
}

Value from_root(const Value& x, int root) {
  require(root >= 0 && root < size(), "the root must be one of the {} ranks, got {}", size(), root);
  return exchanged("broadcast", {.kind = Collective::Kind::broadcast, .root = root}, x, x.shape());
}

/// Left pending, it would run when a rank reads it, and each may do that at another time.
Tensor at_once(Tensor result) {
  eval(result);
  return result;
}

lazy::Call reduction_call(std::string_view name, Operation operation) {
  return lazy::Call(name, operation == Operation::sum || operation == Operation::mean);
}

}  // namespace

Value reduce_over_ranks(const Value& x, Operation operation) {
  return reduced("all_reduce", Collective::Kind::all_reduce, x, operation, x.shape());
}

Tensor all_reduce(const Tensor& x, Operation operation) {
  return at_once(defer(reduction_call("all_reduce", operation), reduce_over_ranks, x, operation));
}

Tensor reduce_scatter(const Tensor& x, Operation operation) {
  return at_once(defer(reduction_call("reduce_scatter", operation), share_of_reduction, x, operation));
}

Tensor all_gather(const Tensor& x) { return at_once(defer(lazy::by_parts("all_gather"), gathered, x)); }
Tensor broadcast(const Tensor& x, int root) { return at_once(defer(lazy::by_parts("broadcast"), from_root, x, root)); }

}  // namespace treadle::distributed
