#include "runtime/streams.h"

#include "base/error.h"
#include "base/log.h"

namespace treadle::runtime {
namespace {

void catch_up(Context& follower, Context& leader) {
  auto held = leader.lock();
  const auto reached = leader.stream().mark(false);
  held.unlock();
  order_after(follower, *reached);
}

}  // namespace

void order_after(Context& context, device::Completion& completion) {
  auto held = context.lock();
  if (context.stream().follow(completion)) return;
  held.unlock();
  completion.wait();
}

Buffer lend(const Buffer& buffer, const std::shared_ptr<Context>& lender, const std::shared_ptr<Context>& borrower) {
  catch_up(*borrower, *lender);
  const auto give_back = [lease = buffer.lease, lender, borrower](const void*) {
    try {
      catch_up(*lender, *borrower);
    } catch (const Error& error) {
      warn(formatted("while releasing a tensor: {}", error.what()));
    }
  };
  return {buffer.view, {buffer.view.allocation.get(), give_back}};
}

}  // namespace treadle::runtime
