#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The part of wgpu-native 27's C interface that Treadle uses, so that building needs none of its files. A test holds
// these declarations to webgpu.h and wgpu.h.
namespace treadle::device::webgpu::api {

constexpr int major_version = 27;

using Instance = struct InstanceImpl*;
using Adapter = struct AdapterImpl*;
using Device = struct DeviceImpl*;
using Queue = struct QueueImpl*;
using Buffer = struct BufferImpl*;
using ShaderModule = struct ShaderModuleImpl*;
using BindGroupLayout = struct BindGroupLayoutImpl*;
using PipelineLayout = struct PipelineLayoutImpl*;
using ComputePipeline = struct ComputePipelineImpl*;
using BindGroup = struct BindGroupImpl*;
using QuerySet = struct QuerySetImpl*;
using CommandEncoder = struct CommandEncoderImpl*;
using ComputePassEncoder = struct ComputePassEncoderImpl*;
using CommandBuffer = struct CommandBufferImpl*;

constexpr uint32_t success = 1;
constexpr uint32_t allow_spontaneous_callback = 3;
constexpr uint32_t out_of_memory_error = 3;
constexpr uint32_t wgsl_source_type = 2;
constexpr uint32_t instance_extras_type = 0x30006;
constexpr uint32_t timestamp_query_type = 2;
constexpr uint32_t uniform_binding = 2;
constexpr uint32_t storage_binding = 3;
constexpr uint32_t read_only_storage_binding = 4;
constexpr uint32_t vulkan_backend = 6;
constexpr uint64_t compute_stage = 4;
constexpr uint64_t map_for_reading = 1;
constexpr uint64_t backends_vulkan_metal_dx12 = 13;

namespace adapter_type {
constexpr uint32_t discrete = 1;
constexpr uint32_t cpu = 3;
}  // namespace adapter_type

namespace feature {
constexpr uint32_t timestamps = 3;
constexpr uint32_t float16 = 10;
constexpr uint32_t float64 = 0x3001D;
constexpr uint32_t subgroups = 0x30021;
constexpr uint32_t subgroup_barrier = 0x30023;
constexpr uint32_t int64 = 0x30026;
}  // namespace feature

namespace usage {
constexpr uint64_t map_read = 1;
constexpr uint64_t copy_source = 4;
constexpr uint64_t copy_destination = 8;
constexpr uint64_t uniform = 0x40;
constexpr uint64_t storage = 0x80;
constexpr uint64_t query_resolve = 0x200;
}  // namespace usage

struct String {
  const char* data = nullptr;
  size_t length = 0;

  static String of(std::string_view text) { return {text.data(), text.size()}; }
  std::string_view view() const {
    return data == nullptr ? std::string_view() : length == SIZE_MAX ? data : std::string_view(data, length);
  }
};

struct Chain {
  const void* next;
  uint32_t type;
};

struct InstanceExtras {
  Chain chain;
  uint64_t backends;
  uint64_t flags;
  uint64_t unused[7];
};

struct InstanceDescriptor {
  const void* next;
  uint64_t unused[3];
};

struct AdapterInfo {
  void* next;
  String vendor;
  String architecture;
  String device;
  String description;
  uint32_t backend;
  uint32_t type;
  uint32_t vendor_id;
  uint32_t device_id;
};

struct Limits {
  void* next;
  uint32_t unused_counts[11];
  uint32_t storage_buffers;
  uint32_t unused_stage_counts[2];
  uint64_t uniform_binding_bytes;
  uint64_t storage_binding_bytes;
  uint32_t unused_alignments[3];
  uint64_t buffer_bytes;
  uint32_t unused_graphics[5];
  uint32_t workgroup_bytes;
  uint32_t workgroup_invocations;
  uint32_t workgroup_size_x;
  uint32_t workgroup_size_y;
  uint32_t workgroup_size_z;
  uint32_t unused_workgroup_count;
};

template <class... Parameters>
struct Callback {
  const void* next = nullptr;
  uint32_t mode = allow_spontaneous_callback;
  void (*function)(Parameters..., void* data, void* unused) = nullptr;
  void* data = nullptr;
  void* unused = nullptr;
};

using DeviceCallback = Callback<uint32_t, Device, String>;
using LostCallback = Callback<const Device*, uint32_t, String>;
using MapCallback = Callback<uint32_t, String>;
using DoneCallback = Callback<uint32_t>;

struct ErrorCallback {
  const void* next;
  void (*function)(const Device* device, uint32_t type, String message, void* data, void* unused);
  void* data;
  void* unused;
};

struct DeviceDescriptor {
  const void* next;
  String label;
  size_t feature_count;
  const uint32_t* features;
  const Limits* limits;
  uint64_t unused_queue[3];
  LostCallback on_lost;
  ErrorCallback on_error;
};

struct BufferDescriptor {
  const void* next;
  String label;
  uint64_t usage;
  uint64_t size;
  uint32_t mapped;
};

struct WgslSource {
  Chain chain;
  String code;
};

struct ShaderDescriptor {
  const void* next;
  String label;
};

struct LayoutEntry {
  const void* next;
  uint32_t binding;
  uint64_t visibility;
  const void* buffer_next;
  uint32_t buffer_type;
  uint32_t has_dynamic_offset;
  uint64_t unused[9];
};

/// Describes a bind group layout by its entries, or a pipeline layout by its groups.
template <class Entry>
struct LayoutDescriptor {
  const void* next;
  String label;
  size_t count;
  const Entry* entries;
};

struct PipelineDescriptor {
  const void* next;
  String label;
  PipelineLayout layout;
  const void* stage_next;
  ShaderModule module;
  String entry_point;
  uint64_t unused_constants[2];
};

struct BindGroupEntry {
  const void* next;
  uint32_t binding;
  Buffer buffer;
  uint64_t offset;
  uint64_t size;
  uint64_t unused[2];
};

struct BindGroupDescriptor {
  const void* next;
  String label;
  BindGroupLayout layout;
  size_t count;
  const BindGroupEntry* entries;
};

struct QuerySetDescriptor {
  const void* next;
  String label;
  uint32_t type;
  uint32_t count;
};

struct TimestampWrites {
  QuerySet queries;
  uint32_t at_start;
  uint32_t at_end;
};

struct PassDescriptor {
  const void* next;
  String label;
  const TimestampWrites* timestamps;
};

// Each is `wgpu` and its name in the library.
#define TREADLE_WGPU_FUNCTIONS(X)                                                                           \
  X(CreateInstance, Instance(const InstanceDescriptor*))                                                    \
  X(InstanceEnumerateAdapters, size_t(Instance, const void*, Adapter*))                                     \
  X(AdapterGetInfo, uint32_t(Adapter, AdapterInfo*))                                                        \
  X(AdapterInfoFreeMembers, void(AdapterInfo))                                                              \
  X(AdapterGetLimits, uint32_t(Adapter, Limits*))                                                           \
  X(AdapterHasFeature, uint32_t(Adapter, uint32_t))                                                         \
  X(AdapterRequestDevice, uint64_t(Adapter, const DeviceDescriptor*, DeviceCallback))                       \
  X(DeviceGetQueue, Queue(Device))                                                                          \
  X(DevicePoll, uint32_t(Device, uint32_t, const uint64_t*))                                                \
  X(DeviceDestroy, void(Device))                                                                            \
  X(DeviceCreateBuffer, Buffer(Device, const BufferDescriptor*))                                            \
  X(DeviceCreateShaderModule, ShaderModule(Device, const ShaderDescriptor*))                                \
  X(DeviceCreateBindGroupLayout, BindGroupLayout(Device, const LayoutDescriptor<LayoutEntry>*))             \
  X(DeviceCreatePipelineLayout, PipelineLayout(Device, const LayoutDescriptor<BindGroupLayout>*))           \
  X(DeviceCreateComputePipeline, ComputePipeline(Device, const PipelineDescriptor*))                        \
  X(DeviceCreateBindGroup, BindGroup(Device, const BindGroupDescriptor*))                                   \
  X(DeviceCreateQuerySet, QuerySet(Device, const QuerySetDescriptor*))                                      \
  X(DeviceCreateCommandEncoder, CommandEncoder(Device, const void*))                                        \
  X(BufferMapAsync, uint64_t(Buffer, uint64_t, size_t, size_t, MapCallback))                                \
  X(BufferGetConstMappedRange, const void*(Buffer, size_t, size_t))                                         \
  X(BufferUnmap, void(Buffer))                                                                              \
  X(CommandEncoderBeginComputePass, ComputePassEncoder(CommandEncoder, const PassDescriptor*))              \
  X(CommandEncoderClearBuffer, void(CommandEncoder, Buffer, uint64_t, uint64_t))                            \
  X(CommandEncoderCopyBufferToBuffer, void(CommandEncoder, Buffer, uint64_t, Buffer, uint64_t, uint64_t))   \
  X(CommandEncoderResolveQuerySet, void(CommandEncoder, QuerySet, uint32_t, uint32_t, Buffer, uint64_t))    \
  X(CommandEncoderFinish, CommandBuffer(CommandEncoder, const void*))                                       \
  X(ComputePassEncoderSetPipeline, void(ComputePassEncoder, ComputePipeline))                               \
  X(ComputePassEncoderSetBindGroup, void(ComputePassEncoder, uint32_t, BindGroup, size_t, const uint32_t*)) \
  X(ComputePassEncoderDispatchWorkgroups, void(ComputePassEncoder, uint32_t, uint32_t, uint32_t))           \
  X(ComputePassEncoderEnd, void(ComputePassEncoder))                                                        \
  X(QueueWriteBuffer, void(Queue, Buffer, uint64_t, const void*, size_t))                                   \
  X(QueueSubmitForIndex, uint64_t(Queue, size_t, const CommandBuffer*))                                     \
  X(QueueOnSubmittedWorkDone, uint64_t(Queue, DoneCallback))                                                \
  X(QueueGetTimestampPeriod, float(Queue))

// Each has a function `wgpu<name>Release`.
#define TREADLE_WGPU_OBJECTS(X) \
  X(Device)                     \
  X(Queue)                      \
  X(Buffer)                     \
  X(ShaderModule)               \
  X(BindGroupLayout)            \
  X(PipelineLayout)             \
  X(ComputePipeline)            \
  X(BindGroup)                  \
  X(QuerySet)                   \
  X(CommandEncoder)             \
  X(ComputePassEncoder)         \
  X(CommandBuffer)

}  // namespace treadle::device::webgpu::api
