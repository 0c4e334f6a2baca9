#pragma once

#include "treadle/tensor.h"

/// Several processes that Open MPI's `mpirun` started. A process that was started otherwise is the only rank, and needs
/// no MPI.
///
/// All ranks must make the same calls in the same order, with tensors of one type and shape. If they do not, or if one
/// has ended, the others throw. The functions may be compiled, but have no gradients.
namespace treadle::distributed {

TREADLE_API int rank();
TREADLE_API int size();
/// Among the ranks on this machine.
TREADLE_API int local_rank();

/// The device of that name. If the name has no number, the ranks of a machine take its devices of that kind in turn.
TREADLE_API Device local_device(std::string_view name = "");

/// Waits until every rank has called it.
TREADLE_API void barrier();

enum class Operation : uint8_t { sum, mean, max, min };

TREADLE_API Tensor all_reduce(const Tensor& x, Operation operation = Operation::sum);
/// The ranks' tensors, stacked along a new first axis.
TREADLE_API Tensor all_gather(const Tensor& x);
/// `all_reduce(x)[rank()]`, for a first axis with an entry for each rank.
TREADLE_API Tensor reduce_scatter(const Tensor& x, Operation operation = Operation::sum);
/// The tensor of the rank `root`.
TREADLE_API Tensor broadcast(const Tensor& x, int root = 0);

}  // namespace treadle::distributed
