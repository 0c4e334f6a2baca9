#pragma once

#include <mutex>

#include "lazy/layout.h"
#include "lazy/node.h"

namespace treadle::lazy {

/// What copies of a `Tensor` share: a name for a node, which assignment rebinds, or a view of another variable.
struct Variable {
  DType dtype;
  Layout layout;                              ///< Only a view has strides.
  std::shared_ptr<runtime::Context> context;  ///< Null on the host.
  std::shared_ptr<Variable> base;             ///< Of a view. It is no view itself.
  NodePointer node;                           ///< For a view, its latest row-major copy.
  uint64_t version = 0;                       ///< Counts assignments. For a view, the base's at that copy.
  uint64_t trace = 0;                         ///< The `Trace` that it was made in, if any.
  bool is_shared = false;                     ///< Its memory may be read or written from outside.

  Variable& root() { return base ? *base : *this; }
};

/// A new array with the value of `node`.
Tensor bind(NodePointer node);
/// A tensor over memory that others read and write: see `share`.
Tensor shared_tensor(runtime::Array array);
/// A number as a device tensor of rank 0. Kernels take it as an argument.
Tensor literal(const Scalar& real, const std::optional<Scalar>& imaginary, const Device& device);

/// Where the elements of `x` are in the array that it is a part of.
Layout layout_of(const Tensor& x);
/// Another part of that array. A host tensor is first copied to the default device.
Tensor view(const Tensor& x, Layout layout);

/// The same elements in a new array.
Tensor snapshot(const Tensor& x);

/// Gives `x` memory that nothing else refers to, for a kernel or a copy to write to through `Tensor::array`.
void prepare_for_writing(const Tensor& x);
/// Pins the array of `x` to its memory, for others to read and write. Work on it is then queued at the call.
void share(const Tensor& x);

// The rest need the context's lock.

/// The node that a variable that is no view stands for, in the trace that is under way if there is one.
NodePointer& current_node(const std::shared_ptr<Variable>& root);
/// The node of a tensor's present value. Sets `is_urgent` if that may change without an assignment.
NodePointer read(const Tensor& x, bool& is_urgent);
/// Stores the value of `root`, in memory that no other value lives in.
void own(const std::shared_ptr<Variable>& root);

}  // namespace treadle::lazy
