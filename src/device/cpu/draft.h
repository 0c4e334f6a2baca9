#pragma once

#include <compare>
#include <list>

#include "device/cpu/code.h"

namespace treadle::device::cpu {

/// Steps whose registers have no place in the frame yet, and whose jumps go to labels.
struct Draft {
  using Register = int;
  static constexpr Register no_register = -1;

  struct RegisterShape {
    int chunks;
    int element_bytes;
    bool is_uniform;
    /// It keeps its place throughout: an argument, a variable or a loop's counter.
    bool is_pinned = false;

    int bytes() const { return chunks * chunk_lanes * element_bytes; }
    auto operator<=>(const RegisterShape&) const = default;
  };

  enum class Kind : uint8_t {
    elementwise,  ///< Its result may overwrite an operand of the same shape.
    copy,         ///< An elementwise step that may be dropped by merging its registers.
    other,
    label,  ///< `immediate` is its number.
    jump,   ///< `immediate` is a label's number. One that goes back closes a loop.
  };

  struct Entry {
    Kind kind;
    Routine routine = nullptr;
    Register result = no_register;
    std::vector<Register> operands;
    Grid grid;
    int64_t immediate = 0;
  };

  std::vector<RegisterShape> registers;
  std::list<Entry> entries;
  int label_count = 0;
};

/// Lets steps read and write variables directly, where no other step could tell.
void merge_copies(Draft& draft);

/// Places the registers in as little of the frame as it can, so that they stay in cache, and fills in `code`'s steps
/// and frame size. Returns each register's offset.
std::vector<uint32_t> lay_out(const Draft& draft, Code& code);

}  // namespace treadle::device::cpu
