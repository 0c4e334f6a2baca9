#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace treadle {

/// Read-only bytes that keep their owner, such as a mapped file, alive.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  static SharedBytes adopt(std::string bytes);

  /// `part` lies within `view`.
  SharedBytes slice(std::string_view part) const { return {part, owner}; }
};

/// Maps a whole regular file, or throws `FileError`.
SharedBytes map_file(const std::string& path);

/// Replaces the file in one step, so that no reader or crash ever sees part of it. Throws `FileError`.
void write_file(const std::string& path, std::string_view bytes);
/// The same for `pieces` one after another. They reach the disk first, so that a power cut is survived too.
void write_file_durably(const std::string& path, std::span<const std::string_view> pieces);

}  // namespace treadle
