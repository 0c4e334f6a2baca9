#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hub/address.h"
#include "hub/settings.h"
#include "treadle/hub.h"

namespace treadle::hub {

using Progress = DownloadProgress;

/// A repository on Hugging Face's Hub, at the commit that its revision names when it is first asked for anything.
/// Files go to Hugging Face's cache, which alone answers when the settings say offline or the Hub cannot be reached.
/// Failures throw `FileError`, naming the address. One thread uses it at a time; any number may share a cache.
class Snapshot {
 public:
  explicit Snapshot(Repository repository, Settings settings = Settings::from_environment(), Progress progress = {});
  ~Snapshot();

  /// The file's path in the cache: `folder()/file`, a link to its content.
  std::string fetch(const std::string& file);
  /// The same, or nothing if the repository (offline: the cache) has no such file.
  std::optional<std::string> fetch_if_present(const std::string& file);

  /// The paths of all its files, sorted. Offline, those in the cache.
  std::vector<std::string> list();

  /// These are known after the first of the calls above.
  const std::string& commit() const;
  std::string folder() const;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace treadle::hub
