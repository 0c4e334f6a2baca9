#pragma once

#include <map>

#include "formats/array.h"
#include "llm/files.h"

namespace treadle::llm {

/// The mapped weights of model.safetensors, or of the shards that its index lists. Names lose a leading "model." or
/// "transformer.", which checkpoints differ in.
class Checkpoint {
 public:
  explicit Checkpoint(ModelFiles& files);

  bool contains(const std::string& name) const { return arrays_.contains(name); }
  /// Throws `FileError` unless it exists, and holds floats of this shape.
  const formats::Array& at(const std::string& name, const std::vector<int64_t>& shape) const;

  /// Whether both exist, and are not the same in type and bytes.
  bool differ(const std::string& name, const std::string& other) const;

  /// The type of the largest array.
  DType usual_type() const;

 private:
  void add_file(const std::string& label, const SharedBytes& bytes);

  std::string source_;
  std::map<std::string, formats::Array> arrays_;
};

}  // namespace treadle::llm
