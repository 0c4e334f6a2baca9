#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

// A kernel as the CPU runs it: steps that each work on whole registers, which lie in one block of memory, the frame.
//
// A workgroup is a grid of lanes, and a register holds a value for every lane, for every row, or for all at once. It is
// made of chunks of 16 elements of 4 or 8 bytes; narrower types are extended with zeros. Each row of lanes starts a
// chunk, and a uniform value fills one.
namespace treadle::device::cpu {

constexpr int chunk_lanes = 16;
constexpr int max_lanes = 8192;

struct Grid {
  int rows = 1;
  int columns = 1;

  int row_chunks() const { return (columns + chunk_lanes - 1) / chunk_lanes; }
  int chunks() const { return rows * row_chunks(); }
  /// The elements from one row of a register to the next.
  int pitch() const { return row_chunks() * chunk_lanes; }
};

struct Operand {
  uint32_t offset = 0;  ///< In the frame.
  uint32_t stride = 0;  ///< The bytes from chunk to chunk; 0 for a uniform value.
};

struct Step;

/// Does a step and returns the next, or null to stop.
using Routine = const Step* (*)(const Step* step, std::byte* frame);

struct Step {
  Routine routine = nullptr;
  int32_t chunks = 0;
  uint32_t result = 0;
  std::array<Operand, 9> operands;
  Grid grid;
  int64_t immediate = 0;
};

/// What the register of an array holds.
struct Memory {
  std::byte* address;
  int64_t length;
};

/// An access outside an array. The frame starts with one.
struct Fault {
  const Memory* memory;  ///< Null if there has been none.
  int64_t index;
};

struct Code {
  struct Argument {
    uint32_t offset;
    int element_bytes;
  };
  struct SharedArray {
    uint32_t offset;
    uint32_t data_offset;
    int64_t length;
  };

  /// They run a range of workgroups.
  std::vector<Step> steps;
  int64_t frame_bytes = 0;

  // The registers that must be filled first.
  Argument first_workgroup;
  Argument workgroup_count;
  std::vector<Argument> buffers;
  std::vector<Argument> scalars;
  std::vector<SharedArray> shared;
};

}  // namespace treadle::device::cpu
