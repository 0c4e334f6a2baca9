#pragma once

#include "lazy/node.h"
#include "treadle/function_ref.h"
#include "treadle/tensor.h"

namespace treadle::lazy {

struct Recorded;

/// What a function of tensors did, as operations on numbered values. It refers to no tensor.
class Program {
 public:
  using Body = FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)>;
  enum class Literals : uint8_t { constants, inputs };
  struct Type {
    DType dtype;
    Shape shape;
  };

  const std::vector<Type>& input_types() const { return input_types_; }
  /// Of what the function returned, and then of the new values of the inputs that it `assigned` to.
  const std::vector<Type>& output_types() const { return output_types_; }
  size_t returned() const { return outputs_.size() - assigned_.size(); }
  const std::vector<size_t>& assigned() const { return assigned_; }
  const Digest& structure() const { return structure_; }

  std::vector<ops::Parts> trace(std::span<const ops::Parts> inputs) const;

  /// Assigns to the inputs, and gives the outputs without those new values. Any that follow them stay.
  std::vector<Tensor> apply_assignments(const std::vector<Tensor>& inputs, std::vector<Tensor> outputs) const;

 private:
  friend Recorded record(std::string_view, Body, const std::vector<Tensor>&, const std::optional<Device>&, Literals);

  /// Its results take the next numbers.
  struct Instruction {
    Operation operation;
    std::vector<size_t> operands;
  };

  /// Adds what the outputs are made from, on the host or as numbers, to the inputs.
  void flatten(std::vector<NodePointer>& inputs, const std::vector<NodePointer>& outputs, Literals literals);

  std::vector<Type> input_types_;
  std::vector<Type> output_types_;
  std::vector<Instruction> instructions_;
  std::vector<size_t> outputs_;
  std::vector<size_t> assigned_;
  Digest structure_;
};

struct Recorded {
  std::shared_ptr<const Program> program;
  /// The inputs after the arguments: what the function captured, and then what it made from data of the host.
  std::vector<Tensor> others;
  std::optional<Device> device;  ///< Of the outputs, if there are any.
};

/// Runs `body` under a `Trace`, on stand-ins for the arguments. Those that are on the host stand on `device`.
Recorded record(std::string_view name, Program::Body body, const std::vector<Tensor>& arguments,
                const std::optional<Device>& device, Program::Literals literals);

}  // namespace treadle::lazy
