#include "codegen/text/body.h"

#include "base/format.h"

namespace treadle::codegen {
namespace {

constexpr size_t longest_inlined = 48;

}  // namespace

Body::Body(const ir::Kernel& kernel, Declarer declarer)
    : kernel_(kernel),
      declarer_(std::move(declarer)),
      values_(kernel.instructions.size()),
      uses_(kernel.instructions.size()) {
  std::vector<const ir::Block*> homes(kernel.instructions.size());
  count_uses(kernel.body, homes);
}

void Body::count_uses(const ir::Block& block, std::vector<const ir::Block*>& homes) {
  for (const ir::Id id : block) {
    homes[id] = &block;
    // A loop reads its count on every pass.
    const bool repeats = kernel_[id].op == ir::Op::loop;
    for (const ir::Id operand : kernel_[id].operands) uses_[operand] += homes[operand] == &block && !repeats ? 1 : 2;
    for (const ir::Block& nested : kernel_[id].blocks) count_uses(nested, homes);
  }
}

void Body::line(std::string_view statement) {
  if (statement.starts_with('}')) --depth_;
  text_.append(2 * static_cast<size_t>(depth_), ' ').append(statement).push_back('\n');
  if (statement.ends_with('{')) ++depth_;
}

const std::string& Body::name(ir::Id id, std::string_view prefix) {
  values_[id] = {formatted("{}{}", prefix, names_++)};
  return values_[id].text;
}

void Body::bind(ir::Id id, const Expression& expression) {
  line(formatted("{} {} = {};", declarer_(kernel_[id].type), name(id), expression.text));
}

void Body::define(ir::Id id, Expression expression) {
  if (uses_[id] > 1 || expression.text.size() > longest_inlined) return bind(id, expression);
  alias(id, std::move(expression));
}

}  // namespace treadle::codegen
