#pragma once

#include <array>
#include <map>

#include "package/manifest/formula.h"
#include "package/manifest/requirements.h"
#include "treadle/dtype.h"

/// A manifest as plain data, with its expressions parsed and its references resolved.
namespace treadle::package {

enum class Narrowing : uint8_t { checked, saturating };

/// A port that is updated in place is both an input and an output.
struct Port {
  std::string name;
  bool is_input = false;
  bool is_output = false;
  bool is_optional = false;
  std::optional<DType> dtype;
  std::string type_variable;     ///< If it has no `dtype`. With neither, an input takes any type.
  std::optional<Formula> shape;  ///< Of an output.
  std::optional<DType> storage;  ///< What shaders get in place of an int64.
  Narrowing narrowing = Narrowing::checked;
  bool is_packed = false;  ///< Four uint8 share a word.
};

enum class ScalarKind : uint8_t { u32, i32, f32, boolean, string };

struct ArgumentDefinition {
  ScalarKind kind = ScalarKind::u32;
  bool is_required = true;
  jinja::List allowed;  ///< Empty if anything is.
  std::string onnx_name;
};

struct AttributeDefinition {
  jinja::Value fallback;
  bool is_required = false;
  jinja::List allowed;
};

struct UniformField {
  std::string name;
  ScalarKind kind = ScalarKind::u32;
  std::optional<Formula> value;
  jinja::Value fallback;
  std::string path;
};

enum class Access : uint8_t { read_write, read, uniform };

struct Binding {
  std::string name;
  std::string buffer;  ///< A port or an intermediate; empty for a uniform.
  Access access = Access::read;
  std::string element_type;  ///< WGSL, `$name`, or empty for the buffer's own.
  jinja::Value length;       ///< A number, `$name`, or undefined.
  std::string struct_name;
  std::shared_ptr<const std::vector<UniformField>> fields;
  std::string path;
};

/// A dispatch, or else a group that repeats its `passes`.
struct Pass {
  enum class Grid : uint8_t {
    axes,        ///< `sizes` are x, y and z, as far as they are given.
    workgroups,  ///< The one size is folded over two axes.
    threads,     ///< The same for the quotient of the two sizes.
  };

  std::string id;
  std::string label;
  std::string path;

  std::string shader;
  Derivations derive;
  std::vector<Binding> bindings;
  Grid grid = Grid::axes;
  std::array<std::optional<Formula>, 3> sizes;
  /// Positions in `bindings`. The pass is left out if each pair is one buffer.
  std::vector<std::pair<size_t, size_t>> aliases;

  std::optional<Formula> count;
  std::string index;
  std::vector<Pass> passes;
};

struct Intermediate {
  std::string id;
  DType dtype;
  Formula shape;
  bool is_zeroed = false;
};

struct Variant {
  std::string id;
  double priority = 0;
  std::vector<Formula> when;
  std::vector<Formula> demote_when;
  std::vector<std::string> superseded_by;
  Requirements requirements;  ///< With what its bindings need.
  jinja::Object tunables;
  Derivations derive;
  std::vector<Intermediate> intermediates;
  std::vector<Pass> passes;
  std::set<std::string> shaders;
};

struct Manifest {
  std::string domain;
  std::string name;
  std::optional<int64_t> since_version;
  std::vector<Port> ports;
  std::vector<std::string> inputs;  ///< In the file's order, which is taken to be ONNX's.
  std::vector<std::string> outputs;
  std::map<std::string, ArgumentDefinition> arguments;
  std::map<std::string, AttributeDefinition> attributes;
  std::map<std::string, std::vector<DType>> type_constraints;
  jinja::Object tunables;
  Derivations derive;
  std::vector<Formula> when;
  Requirements requirements;
  std::vector<Variant> variants;  ///< In the file's order.

  std::string id() const { return domain + "." + name; }
  /// Null if there is none.
  const Port* find_port(std::string_view port) const;
  /// By falling priority, and else in the file's order.
  std::vector<const Variant*> ranked_variants() const;
};

/// Throws `FileError` with the path of what is wrong.
Manifest parse_manifest(std::string_view text, const std::string& file);

}  // namespace treadle::package
