// wgpu's functions, over the browser's WebGPU. A browser reports later what wgpu reports at once, so errors and
// finished work are collected after the calls that wait, and when polling.
#include "device/webgpu/library.h"

#include <map>
#include <vector>

#include "base/error.h"
#include "device/webgpu/adapter.h"
#include "device/webgpu/browser/imports.h"

namespace treadle::device::webgpu {
namespace {

using namespace api;

constexpr uint32_t validation_error = 2;

struct Listeners {
  LostCallback on_lost;
  ErrorCallback on_error;
};

struct Awaited {
  js::Promise promise;
  std::function<void(uint32_t status)> callback;
};

std::map<api::Device, Listeners> open_devices;
std::vector<Awaited> awaited;

void report_loss(api::Device device) {
  const LostCallback& on_lost = open_devices.at(device).on_lost;
  if (const auto cause = take_text(js::causeOfLoss(device)))
    on_lost.function(&device, 0, String::of(*cause), on_lost.data, nullptr);
}

void report_errors(api::Device device) {
  report_loss(device);
  const ErrorCallback& on_error = open_devices.at(device).on_error;
  bool is_out_of_memory = false;
  if (const auto message = take_text(js::takeError(device, &is_out_of_memory)))
    on_error.function(&device, is_out_of_memory ? out_of_memory_error : validation_error, String::of(*message),
                      on_error.data, nullptr);
}

uint32_t poll_device(api::Device device, uint32_t waits, const uint64_t* /*submission*/) {
  if (waits != 0) {
    const js::Promise done = js::workDone(device);
    js::waitFor(done);
    js::release(done);
  }
  std::erase_if(awaited, [](const Awaited& work) {
    const uint32_t status = js::outcome(work.promise);
    if (status == 0) return false;
    js::release(work.promise);
    work.callback(status);
    return true;
  });
  report_errors(device);
  return 0;
}

std::string_view feature_name(uint32_t number) {
  switch (number) {
    case feature::timestamps: return "timestamp-query";
    case feature::float16: return "shader-f16";
    case feature::subgroups:
    case feature::subgroup_barrier: return "subgroups";
    default: return "";
  }
}

template <class Given, class Visit>
void for_each_limit(Given& limits, const Visit& visit) {
  visit("maxStorageBuffersPerShaderStage", limits.storage_buffers);
  visit("maxStorageBufferBindingSize", limits.storage_binding_bytes);
  visit("maxBufferSize", limits.buffer_bytes);
  visit("maxComputeWorkgroupStorageSize", limits.workgroup_bytes);
  visit("maxComputeInvocationsPerWorkgroup", limits.workgroup_invocations);
  visit("maxComputeWorkgroupSizeX", limits.workgroup_size_x);
  visit("maxComputeWorkgroupSizeY", limits.workgroup_size_y);
  visit("maxComputeWorkgroupSizeZ", limits.workgroup_size_z);
}

uint64_t request_device(api::Adapter /*adapter*/, const DeviceDescriptor* wanted, DeviceCallback callback) {
  std::vector<std::string> features;
  std::vector<std::string> limits;
  for (size_t i = 0; i < wanted->feature_count; ++i)
    features.push_back(formatted("\"{}\"", feature_name(wanted->features[i])));
  for_each_limit(*wanted->limits,
                 [&](const char* name, auto limit) { limits.push_back(formatted("\"{}\": {}", name, limit)); });
  const std::string descriptor =
      formatted(R"({{"requiredFeatures": [{}], "requiredLimits": {{{}}}}})", join(features), join(limits));
  api::Device device = nullptr;
  const std::string refusal = take_text(js::requestDevice(descriptor.c_str(), &device)).value_or("");
  if (device != nullptr) open_devices[device] = {wanted->on_lost, wanted->on_error};
  callback.function(device != nullptr ? success : 0, device, String::of(refusal), callback.data, nullptr);
  return 0;
}

uint32_t describe_adapter(api::Adapter /*adapter*/, AdapterInfo* info) {
  const auto field = [](const char* name) { return take_text(js::adapterInfo(name)).value_or(""); };
  static const std::string vendor = field("vendor");
  static const std::string description = field("description");
  static const std::string product = description.empty() ? vendor + " " + field("architecture") : description;
  const uint32_t type = field("isFallbackAdapter") == "true"    ? adapter_type::cpu
                        : vendor == "nvidia" || vendor == "amd" ? adapter_type::discrete
                                                                : 0;
  *info = {
      .vendor = String::of(vendor), .device = String::of(product), .type = type, .vendor_id = vendor_id_of(vendor)};
  return success;
}

void bind_adapter(Library& library) {
  library.CreateInstance = [](auto) { return Instance(); };
  library.InstanceEnumerateAdapters = [](auto, auto, auto) { return size_t{1}; };
  library.AdapterGetInfo = describe_adapter;
  library.AdapterInfoFreeMembers = [](auto) {};
  library.AdapterGetLimits = [](auto, Limits* limits) {
    for_each_limit(*limits, [](const char* name, auto& limit) { limit = js::adapterLimit(name); });
    return success;
  };
  library.AdapterHasFeature = [](auto, uint32_t number) -> uint32_t {
    return js::adapterHas(feature_name(number).data());
  };
  library.AdapterRequestDevice = request_device;
}

void bind_creation(Library& library) {
  library.DeviceCreateBuffer = [](api::Device device, const BufferDescriptor* wanted) {
    const Buffer buffer = js::createBuffer(device, wanted->size, wanted->usage);
    report_errors(device);
    return buffer;
  };
  library.DeviceCreateComputePipeline = [](api::Device device, const PipelineDescriptor* wanted) {
    const ComputePipeline pipeline = js::createPipeline(device, wanted->layout, wanted->module);
    report_errors(device);
    return pipeline;
  };
  library.DeviceCreateShaderModule = [](api::Device device, const ShaderDescriptor* wanted) {
    const String code = static_cast<const WgslSource*>(wanted->next)->code;
    return js::createShader(device, wanted->label.data, wanted->label.length, code.data, code.length);
  };
  library.DeviceCreateBindGroupLayout = [](api::Device device, const LayoutDescriptor<LayoutEntry>* wanted) {
    std::vector<uint32_t> types;
    for (size_t i = 0; i < wanted->count; ++i) types.push_back(wanted->entries[i].buffer_type - uniform_binding);
    return js::createBindGroupLayout(device, types.data(), types.size());
  };
  library.DeviceCreatePipelineLayout = [](auto device, auto wanted) {
    return js::createPipelineLayout(device, wanted->entries[0]);
  };
  library.DeviceCreateBindGroup = [](api::Device device, const BindGroupDescriptor* wanted) {
    std::vector<double> entries;
    for (const BindGroupEntry& entry : std::span(wanted->entries, wanted->count)) {
      for (const uint64_t number : {reinterpret_cast<uint64_t>(entry.buffer), entry.offset, entry.size})
        entries.push_back(number);
    }
    return js::createBindGroup(device, wanted->layout, entries.data(), wanted->count);
  };
  library.DeviceCreateQuerySet = [](auto device, auto wanted) { return js::createTimestamps(device, wanted->count); };
  library.DeviceCreateCommandEncoder = [](auto device, auto) { return js::createEncoder(device); };
}

void bind_encoding(Library& library) {
  library.CommandEncoderBeginComputePass = [](auto encoder, auto wanted) {
    const TimestampWrites* writes = wanted->timestamps;
    return writes != nullptr ? js::beginPass(encoder, writes->queries, writes->at_end)
                             : js::beginPass(encoder, nullptr, 0);
  };
  library.CommandEncoderClearBuffer = [](auto... arguments) { js::clear(arguments...); };
  library.CommandEncoderCopyBufferToBuffer = [](auto... arguments) { js::copy(arguments...); };
  library.CommandEncoderResolveQuerySet = [](auto... arguments) { js::resolve(arguments...); };
  library.CommandEncoderFinish = [](auto encoder, auto) { return js::finish(encoder); };
  library.ComputePassEncoderSetPipeline = js::setPipeline;
  library.ComputePassEncoderSetBindGroup = [](auto pass, auto number, auto group, auto, auto) {
    js::setBindGroup(pass, number, group);
  };
  library.ComputePassEncoderDispatchWorkgroups = js::dispatch;
  library.ComputePassEncoderEnd = js::endPass;
}

/// A device's handle is also that of its queue.
void bind_queue(Library& library) {
  static std::string mapped;
  library.DeviceGetQueue = [](api::Device device) { return reinterpret_cast<Queue>(device); };
  library.DevicePoll = poll_device;
  library.QueueWriteBuffer = [](auto... arguments) { js::write(arguments...); };
  library.QueueSubmitForIndex = [](auto queue, size_t count, auto commands) {
    js::submit(queue, count > 0 ? *commands : nullptr);
    return uint64_t{1};
  };
  library.QueueOnSubmittedWorkDone = [](Queue queue, DoneCallback done) {
    awaited.push_back({js::workDone(queue), [done](uint32_t status) { done.function(status, done.data, nullptr); }});
    return uint64_t{0};
  };
  library.QueueGetTimestampPeriod = [](auto) { return 1.0F; };
  library.BufferMapAsync = [](Buffer buffer, auto, size_t offset, size_t size, MapCallback done) {
    awaited.push_back(
        {js::map(buffer, offset, size), [done](uint32_t status) { done.function(status, {}, done.data, nullptr); }});
    return uint64_t{0};
  };
  library.BufferGetConstMappedRange = [](Buffer buffer, size_t offset, size_t size) -> const void* {
    mapped.resize(size);
    js::readMapped(buffer, offset, size, mapped.data());
    return mapped.data();
  };
  library.BufferUnmap = [](Buffer buffer) {
    std::string().swap(mapped);
    js::unmap(buffer);
  };
}

Library connect_to_browser() {
  if (const auto reason = take_text(js::findAdapter())) fail<Unsupported>("{}", *reason);
  Library library{.name = "the browser", .is_browser = true};
  for (const auto bind : {bind_adapter, bind_creation, bind_encoding, bind_queue}) bind(library);
  return library;
}

/// A browser would keep a buffer's memory until it collects garbage.
template <class Handle>
void release_handle(Handle object) {
  if constexpr (std::is_same_v<Handle, api::Device>) open_devices.erase(object);
  if (std::is_same_v<Handle, api::Device> || std::is_same_v<Handle, Buffer> || std::is_same_v<Handle, QuerySet>)
    js::destroy(object);
  if (!std::is_same_v<Handle, Queue>) js::release(object);
}

}  // namespace

/// Called between requests, so that a device that was lost while idle is not handed out again.
__attribute__((export_name("reportLosses"))) void report_losses() {
  for (const auto& [device, listeners] : open_devices) report_loss(device);
}

#define TREADLE_DEFINE(name) \
  void api::Release::operator()(api::name object) const { release_handle(object); }
TREADLE_WGPU_OBJECTS(TREADLE_DEFINE)
#undef TREADLE_DEFINE

const Library& wgpu() {
  static const Library library = connect_to_browser();
  return library;
}

bool survives_panic(FunctionRef<void()> calls) {
  calls();
  return true;
}

void pause_between_polls(std::chrono::nanoseconds /*waited*/) {
  if (!awaited.empty()) js::waitFor(awaited.front().promise);
}

}  // namespace treadle::device::webgpu
