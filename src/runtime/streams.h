#pragma once

#include "runtime/context.h"

// Order between contexts that share a device, each with its own stream.
namespace treadle::runtime {

/// Makes later work of `context` wait for `completion`: on the GPU if both are CUDA's, and else on the host.
void order_after(Context& context, device::Completion& completion);

/// A buffer of `lender` for `borrower`, whose later work waits for the lender's so far. When the loan ends the lender
/// waits in turn, since its pool may then hand the memory out again.
Buffer lend(const Buffer& buffer, const std::shared_ptr<Context>& lender, const std::shared_ptr<Context>& borrower);

}  // namespace treadle::runtime
