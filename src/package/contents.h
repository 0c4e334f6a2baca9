#pragma once

#include <mutex>

#include "package/files/includes.h"
#include "package/files/metadata.h"
#include "package/manifest/manifest.h"

namespace treadle::package {

struct ShaderTemplate {
  std::shared_ptr<const FlatSource> source;
  jinja::Template parsed;
};

/// A package in memory. Any thread may use it.
class Contents {
 public:
  /// Checks the digest of every listed file that is there, before it parses any. One that is not there is an error only
  /// when something needs it, since a loader may have fetched just some of them.
  static std::shared_ptr<const Contents> open_sealed(const Folder& folder);
  static std::shared_ptr<const Contents> open_unsealed(const Folder& folder);

  /// `location` is the folder that messages name.
  Contents(std::string location, Metadata metadata, Files files);

  const std::string& name() const { return name_; }
  const Metadata& metadata() const { return metadata_; }
  const Manifest& manifest() const { return manifest_; }
  const Files& files() const { return files_; }

  /// These throw `FileError` if there is no such file.
  const std::string& text(const std::string& file) const;
  Field json(const std::string& file) const { return Field::parse(text(file), location_ + file); }
  const ShaderTemplate& shader(const std::string& file) const;
  /// Such as "FOLDER/main.wgsl.jinja:7", for a line of the template with its includes.
  std::string locate(const ShaderTemplate& shader, int line) const { return location_ + shader.source->locate(line); }

 private:
  std::string location_;
  Metadata metadata_;
  Files files_;
  Manifest manifest_;
  std::string name_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, ShaderTemplate> templates_;
};

}  // namespace treadle::package
