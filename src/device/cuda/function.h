#pragma once

#include <string>

#include "device/cuda/context.h"

namespace treadle::device::cuda {

/// Machine code for the context's GPU, or `ptx` itself if it must be compiled whole as it is loaded. Unlike loading PTX
/// as a module, this runs on many threads at once.
std::string assemble(const Context& context, const std::string& ptx);

using Extent = std::array<uint32_t, 3>;

inline uint32_t volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

struct Geometry {
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  Extent cluster{1, 1, 1};
  uint32_t shared_bytes = 0;
  bool cooperative = false;
};

/// An entry point of machine code, loaded on a GPU.
class Function {
 public:
  /// `code` comes from `assemble`.
  Function(SharedContext context, const std::string& code, const std::string& entry);

  int attribute(FunctionAttribute attribute) const;
  /// Lifts the driver's default limits on shared memory and cluster size as far as `geometry` needs.
  void permit(const Geometry& geometry) const;
  /// How many blocks one multiprocessor runs at once.
  int occupancy(const Geometry& geometry) const;

  /// The context must be current. `overlap` lets it start before the kernel in front of it has ended.
  void launch(const Geometry& geometry, void** arguments, CUstream_st* stream, bool overlap) const;

 private:
  SharedContext context_;
  std::string entry_;
  std::shared_ptr<CUmod_st> module_;
  CUfunc_st* handle_ = nullptr;
};

}  // namespace treadle::device::cuda
