#include <algorithm>

#include "base/error.h"
#include "jinja/strings.h"
#include "package/files/field.h"
#include "package/files/new_folder.h"
#include "package/seal.h"
#include "treadle/package_tools.h"

namespace treadle {
namespace {

constexpr std::string_view starter_manifest = R"json(
  "sinceVersion": 1,
  "inputs": { "x": { "dtype": "T" } },
  "outputs": { "y": { "dtype": "T", "shape": "shapes.x" } },
  "attributes": { "alpha": { "default": 1 } },
  "typeConstraints": { "T": ["float32", "float16"] },
  "tunables": { "WORKGROUP_SIZE": { "default": 256 } },
  "derive": { "count": "numel(shapes.x)" },
  "when": ["f16Ok(dtypes.T)"],
  "bindings": {
    "x": { "elementType": "$item" },
    "y": { "elementType": "$item" },
    "params": {
      "struct": [
        { "name": "items", "type": "u32", "value": "items" },
        { "name": "alpha", "type": "f32", "value": "attrs.alpha" }
      ]
    }
  },
  "variants": [
    {
      "id": "vec4",
      "priority": 10,
      "when": ["count % 4 == 0"],
      "derive": { "item": "'vec4<' ~ dtypes.T ~ '>'", "items": "count / 4" },
      "passes": [
        {
          "id": "main",
          "shader": "scale.wgsl.jinja",
          "bindings": ["x", "y", "params"],
          "dispatch": { "threads": "items", "workgroupSize": "tunables.WORKGROUP_SIZE" }
        }
      ]
    },
    {
      "id": "scalar",
      "derive": { "item": "dtypes.T", "items": "count" },
      "passes": [
        {
          "id": "main",
          "shader": "scale.wgsl.jinja",
          "bindings": ["x", "y", "params"],
          "dispatch": { "threads": "items", "workgroupSize": "tunables.WORKGROUP_SIZE" }
        }
      ]
    }
  ]
}
)json";

constexpr std::string_view starter_shader = R"wgsl({{ env.wgsl.resourceDeclarations }}

@compute @workgroup_size({{ tunables.WORKGROUP_SIZE }})
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
  // A large grid is folded over two axes.
  let i = at.x + at.y * {{ DISPATCH_FOLD_WIDTH * tunables.WORKGROUP_SIZE }}u;
  if (i < params.items) {
    y[i] = x[i] * {{ T }}(params.alpha);
  }
}
)wgsl";

constexpr std::string_view starter_tests = R"json({
  "cases": [
    {
      "name": "whole_vectors",
      "attrs": { "alpha": 0.5 },
      "inputs": { "x": { "dtype": "float32", "shape": [2, 2], "data": { "kind": "values", "values": [1, -2, 3, 4] } } },
      "outputs": { "y": { "dtype": "float32", "shape": [2, 2], "data": { "kind": "values", "values": [0.5, -1, 1.5, 2] } } }
    },
    {
      "name": "odd_size_in_float16",
      "attrs": { "alpha": 3 },
      "inputs": { "x": { "dtype": "float16", "shape": [1001], "data": { "kind": "cycle", "values": [1, 2, -4] } } },
      "outputs": { "y": { "dtype": "float16", "shape": [1001], "data": { "kind": "cycle", "values": [3, 6, -12] } } }
    }
  ]
}
)json";

constexpr std::string_view starter_benchmarks = R"json({
  "tunableSpace": { "WORKGROUP_SIZE": [64, 128, 256] },
  "cases": [
    {
      "name": "one_million",
      "vars": { "count": 1048576 },
      "inputs": { "x": { "dtype": "float32", "shape": [1048576], "dist": "normal", "seed": 1, "scale": 1 } },
      "outputs": { "y": { "dtype": "float32", "shape": [1048576] } },
      "bench": { "primary": true, "metrics": [{ "type": "bandwidth", "value": "args.count * 8" }] }
    }
  ]
}
)json";

}  // namespace

void init_package(const std::string& folder, const std::string& id) {
  const auto parts = jinja::split(id, ".");
  require(parts.size() >= 2 && std::ranges::all_of(parts, package::is_identifier),
          "an operator's id is DOMAIN.NAME, such as org.example.Scale; got '{}'", jinja::excerpt(id));
  const std::string heading =
      formatted("{{\n  \"domain\": \"{}\",\n  \"name\": \"{}\",", id.substr(0, id.rfind('.')), parts.back());
  package::write_new_folder(
      folder, {{"README.md",
                formatted("---\nlicense: apache-2.0\n---\n\n# {}\n\n`y = alpha * x`, in float32 or float16.\n", id)},
               {".gitattributes", package::git_attributes},
               {"build/webgpu/manifest.json", heading + std::string(starter_manifest)},
               {"build/webgpu/scale.wgsl.jinja", std::string(starter_shader)},
               {"build/webgpu/test.json", std::string(starter_tests)},
               {"build/webgpu/bench.json", std::string(starter_benchmarks)}});
  seal_package(folder);
}

}  // namespace treadle
