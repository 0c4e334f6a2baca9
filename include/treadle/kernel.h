#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "treadle/kernel/builder.h"
#include "treadle/kernel/collectives.h"
#include "treadle/kernel/matrix.h"
#include "treadle/tensor.h"

namespace treadle {

/// A number for a kernel. It takes the type of its parameter, which an integer must fit; a float is never an integer.
struct Number {
  template <class T>
    requires std::is_arithmetic_v<T>
  Number(T number) {
    using Integer = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    value = static_cast<std::conditional_t<std::is_floating_point_v<T>, double, Integer>>(number);
  }

  std::variant<int64_t, uint64_t, double> value;
};

struct KernelOptions {
  kernel::Index workgroups = 1;  ///< May depend on symbols.
  int workgroup_size = 256;
  int cluster_size = 1;
  bool cooperative = false;   ///< All workgroups run at once, so they may wait for each other.
  bool wide_indices = false;  ///< 64 bits, for more than 2^30 elements or invocations.
};

/// A kernel of your own, traced from C++ and compiled for any device. Copies share it, and any thread may launch it.
class TREADLE_API Kernel {
 public:
  /// Calls `body` once. `name` is for messages and profilers.
  Kernel(const Device& device, std::string_view name, const KernelOptions& options,
         FunctionRef<void(const kernel::Builder&)> body);

  /// Queues the kernel, on the stream that its tensors are on. `tensors` fill the slots of its globals, and `numbers`
  /// give its scalars and symbols. A symbol that is a global's whole length defaults to that tensor's size.
  void launch(const std::vector<Tensor>& tensors, const std::map<std::string, Number>& numbers = {}) const;

  /// How many workgroups one compute unit runs at once. CUDA only.
  int occupancy() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct Extent {
  int64_t x = 1;
  int64_t y = 1;
  int64_t z = 1;
};

struct PtxLaunch {
  Extent grid;
  Extent block;
  Extent cluster;
  int64_t shared_bytes = 0;  ///< Dynamic shared memory.
  bool cooperative = false;
};

/// A tensor passes its address. Bytes fill a parameter that is an array, such as a structure.
using PtxArgument = std::variant<Tensor, Number, std::vector<std::byte>>;

/// A kernel of your own from PTX text, for a CUDA device. Copies share it, and any thread may launch it.
class TREADLE_API PtxKernel {
 public:
  /// `entry` may be left out if the text has only one.
  PtxKernel(const Device& device, const std::string& ptx, std::string_view entry = "");

  /// Queues the kernel, on the stream that its tensors are on. The arguments are checked against its parameters.
  void launch(const PtxLaunch& launch, const std::vector<PtxArgument>& arguments) const;

  /// How many blocks of such a launch one multiprocessor runs at once.
  int occupancy(const PtxLaunch& launch) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace treadle
