#include <map>
#include <set>

#include "base/math.h"
#include "ir/passes/passes.h"
#include "ir/passes/rewriter.h"
#include "symbolic/terms.h"

namespace treadle::ir {
namespace {

/// Scalar accesses of one kind whose indices differ only by a constant, with nothing between them that could interfere.
struct Run {
  Op op;
  Id memory;
  Id guard;
  sym::Expr base;
  std::map<int64_t, Id> by_offset;
  std::set<int64_t> overwritten;  ///< The offsets that have been stored to since a run of loads began.
};

/// The accesses that become one vector, by element.
struct Bundle {
  sym::Expr index;
  std::vector<Id> accesses;
  Id loaded = no_id;
  size_t stores_seen = 0;
};

class Vectorizer : public Rewriter {
 public:
  Vectorizer(const Kernel& kernel, const Capabilities& capabilities) : Rewriter(kernel, capabilities) {
    find_bundles(kernel.body);
  }

 private:
  bool is_candidate(const Instruction& access) const {
    if (access.op != Op::load && access.op != Op::store) return false;
    const Type& value = access.op == Op::load ? access.type : source()[access.operands[3]].type;
    const Op index = source()[access.operands[1]].op;
    return value.is_scalar() && bit_width(value.dtype) >= 8 && value.dtype != DType::boolean &&
           access.attribute<MemoryOrder>(0) == MemoryOrder::plain && source()[access.operands[0]].op != Op::local &&
           (index == Op::index || index == Op::constant);
  }

  /// Whether the members of `run` may move across `other`, which is not one of them.
  bool can_cross(const Run& run, const Instruction& other) const {
    const Instruction& memory = source()[run.memory];
    if (other.op == Op::await_inputs) return false;
    if (memory.op == Op::global && !memory.attribute<bool>(1)) return true;
    if (other.op != Op::load && other.op != Op::store) return other.op <= Op::set || other.op == Op::shuffle_xor;
    if (other.attribute<MemoryOrder>(0) != MemoryOrder::plain) return false;
    return other.operands[0] != run.memory || (run.op == Op::load && other.op == Op::load);
  }

  void find_bundles(const Block& block) {
    std::vector<Run> runs;
    for (const Id id : block) {
      const Instruction& instruction = source()[id];
      if (is_pure(instruction.op)) continue;
      for (const Block& nested : instruction.blocks) find_bundles(nested);
      const bool candidate = is_candidate(instruction);
      const sym::Expr index = candidate ? index_of(instruction) : 0;
      const sym::Expr base = without_offset(index);
      bool joined = false;
      std::erase_if(runs, [&](Run& run) {
        const bool is_beside = candidate && run.memory == instruction.operands[0] && run.base == base;
        const int64_t offset = offset_of(index);
        const bool is_stale = is_beside && run.overwritten.contains(offset);
        if (is_beside && !is_stale && run.op == instruction.op && run.guard == instruction.operands[2] &&
            run.by_offset.emplace(offset, id).second) {
          joined = true;
          return false;
        }
        // An update in place alternates loads and stores, which may pass each other unless they meet on one element.
        if (is_beside && run.op == Op::load && instruction.op == Op::store) {
          run.overwritten.insert(offset);
          return false;
        }
        if (is_beside && run.op == Op::store && instruction.op == Op::load && !run.by_offset.contains(offset))
          return false;
        if (!is_stale && can_cross(run, instruction)) return false;
        bundle(run);
        return true;
      });
      if (candidate && !joined)
        runs.push_back(
            {instruction.op, instruction.operands[0], instruction.operands[2], base, {{offset_of(index), id}}});
    }
    for (Run& run : runs) bundle(run);
  }

  sym::Expr index_of(const Instruction& access) const {
    const Instruction& index = source()[access.operands[1]];
    return index.op == Op::index ? index.expr : index.constant().to_integer();
  }

  void bundle(Run& run) {
    const int widest = out().capabilities().max_vector_bytes / byte_width(source()[run.memory].type.dtype);
    for (int lanes = widest; lanes > 1; lanes /= 2) {
      if (!is_multiple(run.base, lanes)) continue;
      for (auto first = run.by_offset.begin(); first != run.by_offset.end();) {
        const int64_t offset = first->first;
        const auto end = run.by_offset.lower_bound(offset + lanes);
        if (floor_mod(offset, lanes) != 0 || std::distance(first, end) != lanes) {
          ++first;
          continue;
        }
        bundles_.push_back({run.base + offset, {}});
        for (; first != end; first = run.by_offset.erase(first)) {
          bundle_of_[first->second] = bundles_.size() - 1;
          bundles_.back().accesses.push_back(first->second);
        }
      }
    }
  }

  /// A vector is loaded where its first element was, and stored where its last was.
  Id rewrite(Id id) override {
    const auto found = bundle_of_.find(id);
    if (found == bundle_of_.end()) return copy(id);
    Bundle& bundle = bundles_[found->second];
    const Type type =
        Type::vector(source()[source()[id].operands[0]].type.dtype, static_cast<int>(bundle.accesses.size()));
    Instruction access = translated(id);
    if (access.op == Op::load) {
      if (bundle.loaded == no_id) {
        access.type = type;
        access.operands[1] = out().index(bundle.index);
        bundle.loaded = out().add(std::move(access));
      }
      return out().add({Op::extract,
                        {type.dtype},
                        {bundle.loaded},
                        {std::ranges::find(bundle.accesses, id) - bundle.accesses.begin()}});
    }
    if (++bundle.stores_seen < bundle.accesses.size()) return no_id;
    Instruction vector{Op::vector, type};
    for (const Id store : bundle.accesses) vector.operands.push_back(mapped(source()[store].operands[3]));
    access.operands[1] = out().index(bundle.index);
    access.operands[3] = out().add(std::move(vector));
    return out().add(std::move(access));
  }

  std::vector<Bundle> bundles_;
  std::unordered_map<Id, size_t> bundle_of_;
};

}  // namespace

Kernel vectorize(const Kernel& kernel, const Capabilities& capabilities) {
  return Vectorizer(kernel, capabilities).run();
}

}  // namespace treadle::ir
