#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"
#include "symbolic/analysis.h"

namespace treadle::device {

/// How a kernel is launched. It is read off the traced kernel, so a cached binary needs no pass to be run.
struct Signature {
  struct Buffer {
    int slot;
    DType dtype;
    sym::Expr length;
    bool written;
  };
  struct ScalarArgument {
    std::string name;
    DType dtype;
  };
  struct TensorMap {
    int buffer;  ///< A position in `buffers`.
    ir::TensorMapLayout layout;
  };

  std::string name;
  ir::LaunchShape launch;
  std::vector<Buffer> buffers;
  std::vector<ScalarArgument> scalars;
  std::vector<TensorMap> tensor_maps;

  static Signature of(const ir::Kernel& kernel);

  /// The integer scalars among `values`, by name: what the signature's expressions are evaluated with.
  sym::Bindings bindings(const std::vector<Scalar>& values) const;
};

/// A kernel, loaded on a device.
class Program {
 public:
  explicit Program(Signature signature) : signature_(std::move(signature)) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  const Signature& signature() const { return signature_; }

 private:
  Signature signature_;
};

}  // namespace treadle::device
