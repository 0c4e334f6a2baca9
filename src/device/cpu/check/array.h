#pragma once

#include <array>
#include <memory>
#include <string>
#include <unordered_map>

#include "device/cpu/check/arithmetic.h"
#include "device/cpu/check/clock.h"

namespace treadle::device::cpu::check {

/// Thrown by an access that nothing orders after an earlier one. The scheduler, which knows the agents, words it.
struct Race {
  std::string access;
  bool earlier_wrote;
  Stamp earlier;
};

/// Memory whose every access is checked.
class Array {
 public:
  /// Owns its elements, which start unwritten.
  Array(std::string name, DType dtype, int64_t length, bool is_shared = false);
  /// Borrows them, with a flag in `written` for each byte. Races are sought only if `is_shared`.
  Array(std::string name, DType dtype, int64_t length, std::byte* data, uint8_t* written, bool is_shared);

  const std::string& name() const { return name_; }
  DType dtype() const { return dtype_; }
  int element_bytes() const { return element_bytes_; }

  void check_alignment(int64_t index, int64_t bytes) const;

  /// With `fenced`, the reader is the copy engine or a warpgroup product, and sees only the writes that it covers.
  Word read(int64_t index, const Observer& observer, const Stamp& stamp, const Clock* fenced = nullptr);
  /// Whether the element changed. Unordered writes of one value do not race.
  bool write(int64_t index, Word value, const Observer& observer, const Stamp& stamp);

  /// What releasing stores to an element have made known.
  Clock& released(int64_t index) { return released_[index]; }

 private:
  /// Of readers that nothing orders, the first and the latest are kept. A race with only a third one goes unseen.
  struct History {
    Stamp write;
    std::array<Stamp, 2> reads;
  };
  static constexpr int64_t page_length = 512;

  History& history(int64_t index);
  void check_bounds(int64_t index, std::string_view verb) const;
  Word value_at(int64_t index) const;
  std::string describe(std::string_view verb, int64_t index) const;

  std::string name_;
  DType dtype_;
  int element_bytes_;
  int64_t length_;
  std::vector<std::byte> owned_data_;
  std::vector<uint8_t> owned_written_;
  std::byte* data_;
  uint8_t* written_;
  std::vector<std::unique_ptr<std::array<History, page_length>>> pages_;
  std::unordered_map<int64_t, Clock> released_;
};

}  // namespace treadle::device::cpu::check
