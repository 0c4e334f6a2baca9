#include "treadle/wgsl_kernel.h"

#include <algorithm>
#include <charconv>

#include "api/arguments.h"
#include "base/error.h"
#include "device/webgpu/foreign_shader.h"
#include "device/webgpu/webgpu_device.h"
#include "device/webgpu/wgsl_words.h"
#include "lazy/variable.h"

namespace treadle {
namespace {

namespace webgpu = device::webgpu;
using webgpu::BindingKind;

/// The kind of each `@binding(N) var<...>`, by its number.
std::vector<BindingKind> declared_bindings(std::string_view source) {
  const std::vector<std::string_view> words = webgpu::words_of(source);
  std::map<size_t, BindingKind> by_number;
  for (auto word = words.begin(); words.end() - word > 3; ++word) {
    if (word[0] != "@" || word[1] != "binding") continue;
    size_t number = 0;
    require(std::from_chars(word[3].data(), word[3].data() + word[3].size(), number).ec == std::errc(),
            "a binding's number must be written out, got '{}'", word[3]);
    const auto variable = std::find(word, words.end(), "var");
    const auto name = std::find(variable, words.end(), ":");
    const auto has = [&](std::string_view part) { return std::find(variable, name, part) != name; };
    require(has("<"), "binding {} must be a storage or uniform buffer", number);
    by_number[number] = has("uniform")      ? BindingKind::uniform
                        : has("read_write") ? BindingKind::read_write
                                            : BindingKind::read_only;
  }
  std::vector<BindingKind> kinds;
  for (const auto& [number, kind] : by_number) {
    require(number == kinds.size(), "the bindings must be numbered without gaps, but {} is missing", kinds.size());
    kinds.push_back(kind);
  }
  return kinds;
}

std::array<uint32_t, 3> checked_workgroups(const Extent& extent) {
  constexpr int64_t most = 65535;
  const std::array counts{extent.x, extent.y, extent.z};
  require(std::ranges::min(counts) >= 0 && std::ranges::max(counts) <= most,
          "the workgroups must be from 0 to {} along each axis, got {}", most, counts);
  return {static_cast<uint32_t>(extent.x), static_cast<uint32_t>(extent.y), static_cast<uint32_t>(extent.z)};
}

}  // namespace

struct WgslKernel::State {
  std::shared_ptr<runtime::Context> context;
  std::shared_ptr<const webgpu::ForeignShader> shader;

  void launch(const Extent& workgroups, const std::vector<WgslArgument>& arguments) const {
    const std::vector<BindingKind>& kinds = shader->bindings();
    require(arguments.size() == kinds.size(), "it takes {} arguments, got {}", kinds.size(), arguments.size());
    device::Signature signature{.name = shader->label()};
    std::vector<Tensor> tensors;
    std::vector<std::string> uniforms;
    for (size_t i = 0; i < kinds.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&arguments[i]);
      require((tensor == nullptr) == (kinds[i] == BindingKind::uniform), "binding {} takes {}", i,
              tensor == nullptr ? "a tensor" : "bytes");
      if (tensor == nullptr) {
        const auto& bytes = std::get<std::vector<std::byte>>(arguments[i]);
        uniforms.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        continue;
      }
      const bool is_written = kinds[i] == BindingKind::read_write;
      if (is_written) lazy::prepare_for_writing(*tensor);
      signature.buffers.push_back({static_cast<int>(tensors.size()), tensor->dtype(), tensor->size(), is_written});
      tensors.push_back(*tensor);
    }
    runtime::Context& stream = api::common_stream(*context, tensors);
    const std::array grid = checked_workgroups(workgroups);
    device::Launch call{
        std::make_shared<webgpu::ForeignDispatch>(std::move(signature), shader, grid, std::move(uniforms)),
        workgroups.x * workgroups.y * workgroups.z};
    if (call.workgroups == 0) return;
    for (const Tensor& tensor : tensors) call.buffers.push_back(api::view_of(tensor));
    const device::Command command = std::move(call);
    try {
      api::submit(stream, {&command, 1}, tensors);
    } catch (const webgpu::Refusal& refusal) {
      fail("{}", refusal.report);
    }
  }
};

WgslKernel::WgslKernel(const Device& device, std::string_view source) {
  const auto* const gpu = dynamic_cast<const webgpu::WebGpuDevice*>(&device.context()->device());
  require<Unsupported>(gpu != nullptr, "WGSL needs a WebGPU device, got {}", device.info().name);
  with_context("WGSL kernel", [&] {
    state_ = std::make_shared<State>(
        State{device.context(),
              std::make_shared<webgpu::ForeignShader>(gpu->context(), "main", source, declared_bindings(source))});
  });
}

void WgslKernel::launch(const Extent& workgroups, const std::vector<WgslArgument>& arguments) const {
  with_context("WGSL kernel", [&] { state_->launch(workgroups, arguments); });
}

}  // namespace treadle
