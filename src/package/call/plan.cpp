#include "package/call/plan.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/error.h"
#include "base/math.h"
#include "formats/utf8.h"
#include "package/call/scalars.h"
#include "package/call/selection.h"
#include "package/call/wgsl_text.h"
#include "package/manifest/types.h"
#include "package/manifest/variant_reader.h"

namespace treadle::package {
namespace {

constexpr int64_t most_rounds = 65535;
constexpr int64_t most_passes = 131072;
constexpr size_t most_shaders = 1024;
constexpr int64_t fold_width = 65535;

/// `value`, or what it refers to if it is `$name`.
jinja::Value dereference(const jinja::Value& value, const Environment& environment) {
  if (!value.is_string() || !value.string().starts_with('$')) return value;
  const jinja::Value* found = environment.find(value.string().substr(1));
  require(found != nullptr, "'{}' is not a derived value or a type variable", value.string());
  return *found;
}

bool depends_on_round(const Pass& pass, const ShaderTemplate& shader) {
  return shader.parsed.mentions("repeat") || std::ranges::any_of(pass.derive, [](const Derivation& derivation) {
           return derivation.formula.variables().contains("repeat");
         });
}

class Planner {
 public:
  Planner(const Contents& contents, Call& call) : contents_(contents), call_(call), environment_(&call.environment()) {}

  Plan run(const Variant& variant) {
    plan_.variant = variant.id;
    environment_.define("tunables", resolve_tunables(call_.manifest(), &variant, call_.request().tunables));
    environment_.derive(variant.derive);
    add_buffers(variant);
    for (const auto& [variable, type] : call_.wgsl_types()) environment_.define(variable.string(), type);
    const auto has_results = [](const Plan::Buffer& buffer) {
      return buffer.is_output() && std::ranges::count(buffer.shape, 0) == 0;
    };
    if (std::ranges::any_of(plan_.buffers, has_results)) add_passes(variant.passes, {});
    return std::move(plan_);
  }

 private:
  int64_t limit(const std::string& name) const {
    const auto found = call_.device().limits.find(name);
    return found != call_.device().limits.end() ? found->second : WebGpuProfile().limits.at(name);
  }

  void add_buffers(const Variant& variant) {
    const bool zeroes_all = contents_.metadata().needs_zeroed_memory;
    for (const BoundPort& bound : call_.ports()) {
      const DType held = bound.port->is_packed ? DType::u8 : buffer_type(bound.storage_type());
      plan_.buffers.push_back(
          {bound.port->name, bound.port, bound.dtype, held, bound.shape, zeroes_all && !bound.port->is_input});
    }
    for (const Intermediate& scratch : variant.intermediates) {
      plan_.buffers.push_back({scratch.id, nullptr, scratch.dtype, buffer_type(scratch.dtype),
                               environment_.shape(scratch.shape), zeroes_all || scratch.is_zeroed});
    }
  }

  void add_passes(const std::vector<Pass>& passes, const jinja::Object& rounds) {
    Environment outer(&environment_);
    outer.define("repeat", rounds);
    for (const Pass& pass : passes) {
      with_context(pass.path, [&] { outer.runtime().spend(8 + 2 * std::ssize(rounds) + std::ssize(pass.bindings)); });
      if (!pass.count) {
        require(++pass_count_ <= most_passes, "{}: the variant expands to over {} passes", pass.path, most_passes);
        add_pass(pass, outer);
        continue;
      }
      const int64_t count = outer.count(*pass.count, most_rounds);
      jinja::Object inner = rounds;
      for (const std::string& name : {pass.index + "_count", std::string("count")}) inner.set(name, count);
      for (int64_t round = 0; round < count; ++round) {
        inner.set("index", round);
        inner.set(pass.index, round);
        add_passes(pass.passes, inner);
      }
    }
  }

  void add_pass(const Pass& pass, const Environment& outer) {
    const auto is_one_buffer = [&](const auto& pair) {
      return pass.bindings[pair.first].buffer == pass.bindings[pair.second].buffer;
    };
    if (!pass.aliases.empty() && std::ranges::all_of(pass.aliases, is_one_buffer)) return;
    Environment environment(&outer);
    environment.derive(pass.derive);
    Plan::Dispatch dispatch{.workgroups = workgroups_of(pass, environment)};
    if (std::ranges::count(dispatch.workgroups, 0) != 0) return;
    for (const Binding& binding : pass.bindings) {
      if (binding.access == Access::uniform) {
        dispatch.uniforms.push_back(uniform_bytes(binding, environment));
      } else {
        dispatch.buffers.push_back(buffer_position(binding));
        plan_.buffers[dispatch.buffers.back()].is_written |= binding.access == Access::read_write;
      }
    }
    dispatch.shader = shader_for(pass, environment);
    plan_.dispatches.push_back(std::move(dispatch));
  }

  std::array<int64_t, 3> workgroups_of(const Pass& pass, Environment& environment) const {
    const int64_t most = std::min<int64_t>(limit("maxComputeWorkgroupsPerDimension"), UINT32_MAX);
    if (pass.grid == Pass::Grid::axes) {
      const auto axis = [&](size_t i) { return pass.sizes[i] ? environment.count(*pass.sizes[i], most) : 1; };
      return {axis(0), axis(1), axis(2)};
    }
    const int64_t size = pass.grid == Pass::Grid::threads ? environment.count(*pass.sizes[1], INT32_MAX) : 1;
    require(size > 0, "{}: a workgroup cannot be empty", pass.path);
    const int64_t count = ceil_div(environment.count(*pass.sizes[0], INT64_MAX), size);
    const std::array<int64_t, 3> folded{std::min(count, fold_width), ceil_div(count, fold_width), 1};
    require(std::max(folded[0], folded[1]) <= most, "{}: {} workgroups are more than the device takes", pass.path,
            count);
    return folded;
  }

  size_t buffer_position(const Binding& binding) const {
    const auto found = std::ranges::find(plan_.buffers, binding.buffer, &Plan::Buffer::name);
    require(found != plan_.buffers.end(),
            "{}: it binds '{}', which this call does not have; the variant needs `present.{}` in its `when`",
            binding.path, binding.buffer, binding.buffer);
    return found - plan_.buffers.begin();
  }

  std::string uniform_bytes(const Binding& binding, Environment& environment) const {
    std::string bytes;
    for (const UniformField& field : *binding.fields) {
      const jinja::Value* argument = call_.request().arguments.find(field.name);
      const jinja::Value value = field.value           ? environment.evaluate(*field.value)
                                 : argument != nullptr ? *argument
                                                       : field.fallback;
      const uint32_t word = with_context(field.path, [&] {
        environment.runtime().spend(1);
        return encode_scalar(field.kind, value);
      });
      bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
    }
    bytes.resize(round_up(std::ssize(bytes), 16));
    return bytes;
  }

  void declare_array(const Binding& binding, const Environment& environment, Declarations& declarations) const {
    const Plan::Buffer& buffer = plan_.buffers[buffer_position(binding)];
    const jinja::Value type =
        binding.element_type.empty() ? wgsl_name(buffer.held) : dereference(binding.element_type, environment);
    if (!is_type_spelling(type.string())) type.refuse("a WGSL type");
    require(buffer.held != DType::i64 || type.string() == wgsl_name(DType::i64),
            "an int64 must be bound as vec2<u32>, got {}", type.string());
    std::optional<int64_t> length;
    if (!binding.length.is_undefined()) length = dereference(binding.length, environment).integer();
    require(length.value_or(1) > 0 && length.value_or(1) <= UINT32_MAX, "its length must be a positive u32, got {}",
            length.value_or(1));

    const int64_t bytes = round_up(byte_size(buffer.held, element_count(buffer.shape)), 4);
    const int64_t least = length.value_or(1) * element_stride(type.string()).value_or(1);
    require(bytes >= least || (bytes == 0 && !length), "it needs {} bytes, but '{}' has {}", least, buffer.name, bytes);
    require<Unsupported>(bytes <= limit("maxStorageBufferBindingSize"),
                         "'{}' takes {}, but the device binds at most {}", buffer.name, format_bytes(bytes),
                         format_bytes(limit("maxStorageBufferBindingSize")));
    declarations.add_array(binding, type.string(), length);
  }

  std::string declarations_of(const Pass& pass, const Environment& environment) const {
    Declarations declarations;
    for (const Binding& binding : pass.bindings) {
      if (binding.access == Access::uniform) {
        declarations.add_uniform(binding);
        continue;
      }
      const auto uses = std::ranges::count(pass.bindings, binding.buffer, &Binding::buffer);
      require(uses == 1 || binding.access == Access::read, "{}: the pass writes '{}', and so can bind it only once",
              binding.path, binding.buffer);
      with_context(binding.path, [&] { declare_array(binding, environment, declarations); });
    }
    return declarations.text();
  }

  size_t shader_for(const Pass& pass, Environment& environment) {
    if (const auto found = settled_shaders_.find(&pass); found != settled_shaders_.end()) return found->second;
    const ShaderTemplate& origin = contents_.shader(pass.shader);
    const jinja::Object wgsl{{"resourceDeclarations", declarations_of(pass, environment)}};
    with_context(pass.path, [&] { environment.runtime().spend(64 + wgsl["resourceDeclarations"].weight()); });
    environment.define("env", jinja::Object{{"device", *environment.find("device")}, {"wgsl", wgsl}});
    jinja::Rendering rendering = environment.render(origin.parsed);
    if (const size_t nul = rendering.text.find('\0'); nul != std::string::npos) {
      const auto line = std::count(rendering.text.data(), rendering.text.data() + nul, '\n');
      fail("{}: WGSL cannot hold a NUL character", contents_.locate(origin, rendering.lines[line]));
    }
    Plan::Shader shader{&pass, &origin, formats::to_utf8(formats::from_utf8(rendering.text)),
                        std::move(rendering.lines)};
    if (lacks_f16_directive(shader.source)) {
      shader.source.insert(0, "enable f16;\n");
      shader.lines.insert(shader.lines.begin(), 0);
    }
    const auto [entry, is_new] = shader_positions_.try_emplace({&pass, shader.source}, plan_.shaders.size());
    if (is_new) plan_.shaders.push_back(std::move(shader));
    require(plan_.shaders.size() <= most_shaders,
            "{}: the call needs over {} distinct shaders; pass the round in a uniform", pass.path, most_shaders);
    if (!depends_on_round(pass, origin)) settled_shaders_[&pass] = entry->second;
    return entry->second;
  }

  const Contents& contents_;
  Call& call_;
  Environment environment_;
  Plan plan_;
  int64_t pass_count_ = 0;
  std::map<std::pair<const Pass*, std::string>, size_t> shader_positions_;
  /// Of the passes whose shader is the same in every round.
  std::map<const Pass*, size_t> settled_shaders_;
};

}  // namespace

Plan plan_call(const Contents& contents, const Request& request, const WebGpuProfile& device) {
  Call call(contents.manifest(), request, device);
  const Variant& variant = choose_variant(call);
  return Planner(contents, call).run(variant);
}

std::vector<RenderedShader> shaders_of(const Plan& plan) {
  std::vector<RenderedShader> shaders;
  for (const Plan::Dispatch& dispatch : plan.dispatches) {
    const Plan::Shader& shader = plan.shaders[dispatch.shader];
    if (dispatch.shader < shaders.size()) {
      ++shaders[dispatch.shader].dispatches;
    } else {
      shaders.push_back({plan.variant, shader.pass->id, shader.pass->shader, shader.source, dispatch.workgroups});
    }
  }
  return shaders;
}

}  // namespace treadle::package
