#pragma once

#include "base/file.h"
#include "hub/snapshot.h"
#include "jinja/fields.h"

namespace treadle::llm {

using jinja::Fields;

/// The files of a model, in a folder or on the Hub. Those on the Hub are downloaded as they are asked for.
class ModelFiles {
 public:
  ModelFiles(const std::string& source, const DownloadProgress& progress);

  /// For messages.
  const std::string& source() const { return source_; }
  std::string label(const std::string& file) const { return source_ + "/" + file; }

  std::optional<SharedBytes> find(const std::string& file);
  /// Throws `FileError` if it is missing.
  SharedBytes read(const std::string& file);

  /// Gives `use` the file's JSON object, and names the file in its errors.
  template <class Use>
  auto read_json(const std::string& file, const Use& use) {
    return parse(file, read(file).view, use);
  }
  /// Likewise, but a missing file is an empty object.
  template <class Use>
  auto read_optional_json(const std::string& file, const Use& use) {
    const std::optional<SharedBytes> bytes = find(file);
    return parse(file, bytes ? bytes->view : "{}", use);
  }

 private:
  template <class Use>
  auto parse(const std::string& file, std::string_view json, const Use& use) const {
    return jinja::reading_file(label(file), [&] { return use(Fields::parse(json)); });
  }

  std::string source_;
  std::optional<hub::Snapshot> snapshot_;
};

}  // namespace treadle::llm
