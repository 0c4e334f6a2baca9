#include "device/webgpu/api.h"

#include <type_traits>

#include <gtest/gtest.h>

#if __has_include(<wgpu.h>) && __has_include(<webgpu.h>)
#include <wgpu.h>

namespace treadle::device::webgpu::api {
namespace {

#define EXPECT_SIZE(Ours, Theirs) EXPECT_EQ(sizeof(Ours), sizeof(WGPU##Theirs))
#define EXPECT_FIELD(Ours, field, Theirs, their_field)                       \
  EXPECT_EQ(std::pair(offsetof(Ours, field), sizeof(decltype(Ours::field))), \
            std::pair(offsetof(WGPU##Theirs, their_field), sizeof(decltype(WGPU##Theirs::their_field))))

TEST(WgpuApi, ConstantsMatchTheHeaders) {
  const std::pair<uint64_t, uint64_t> pairs[] = {
      {success, WGPURequestDeviceStatus_Success},
      {success, WGPUMapAsyncStatus_Success},
      {success, WGPUQueueWorkDoneStatus_Success},
      {allow_spontaneous_callback, WGPUCallbackMode_AllowSpontaneous},
      {out_of_memory_error, WGPUErrorType_OutOfMemory},
      {wgsl_source_type, WGPUSType_ShaderSourceWGSL},
      {instance_extras_type, WGPUSType_InstanceExtras},
      {timestamp_query_type, WGPUQueryType_Timestamp},
      {uniform_binding, WGPUBufferBindingType_Uniform},
      {storage_binding, WGPUBufferBindingType_Storage},
      {vulkan_backend, WGPUBackendType_Vulkan},
      {compute_stage, WGPUShaderStage_Compute},
      {map_for_reading, WGPUMapMode_Read},
      {backends_vulkan_metal_dx12, WGPUInstanceBackend_Vulkan | WGPUInstanceBackend_Metal | WGPUInstanceBackend_DX12},
      {adapter_type::discrete, WGPUAdapterType_DiscreteGPU},
      {adapter_type::cpu, WGPUAdapterType_CPU},
      {feature::timestamps, WGPUFeatureName_TimestampQuery},
      {feature::float16, WGPUFeatureName_ShaderF16},
      {feature::float64, WGPUNativeFeature_ShaderF64},
      {feature::subgroups, WGPUNativeFeature_Subgroup},
      {feature::subgroup_barrier, WGPUNativeFeature_SubgroupBarrier},
      {feature::int64, WGPUNativeFeature_ShaderInt64},
      {usage::map_read, WGPUBufferUsage_MapRead},
      {usage::copy_source, WGPUBufferUsage_CopySrc},
      {usage::copy_destination, WGPUBufferUsage_CopyDst},
      {usage::uniform, WGPUBufferUsage_Uniform},
      {usage::storage, WGPUBufferUsage_Storage},
      {usage::query_resolve, WGPUBufferUsage_QueryResolve},
  };
  for (size_t i = 0; i < std::size(pairs); ++i) EXPECT_EQ(pairs[i].first, pairs[i].second) << "pair " << i;
}

TEST(WgpuApi, StructuresHaveTheHeadersSizes) {
  EXPECT_SIZE(String, StringView);
  EXPECT_SIZE(Chain, ChainedStruct);
  EXPECT_SIZE(InstanceExtras, InstanceExtras);
  EXPECT_SIZE(InstanceDescriptor, InstanceDescriptor);
  EXPECT_SIZE(AdapterInfo, AdapterInfo);
  EXPECT_SIZE(Limits, Limits);
  EXPECT_SIZE(DeviceCallback, RequestDeviceCallbackInfo);
  EXPECT_SIZE(MapCallback, BufferMapCallbackInfo);
  EXPECT_SIZE(DoneCallback, QueueWorkDoneCallbackInfo);
  EXPECT_SIZE(DeviceDescriptor, DeviceDescriptor);
  EXPECT_SIZE(BufferDescriptor, BufferDescriptor);
  EXPECT_SIZE(WgslSource, ShaderSourceWGSL);
  EXPECT_SIZE(ShaderDescriptor, ShaderModuleDescriptor);
  EXPECT_SIZE(LayoutEntry, BindGroupLayoutEntry);
  EXPECT_SIZE(LayoutDescriptor<LayoutEntry>, BindGroupLayoutDescriptor);
  EXPECT_SIZE(LayoutDescriptor<BindGroupLayout>, PipelineLayoutDescriptor);
  EXPECT_SIZE(PipelineDescriptor, ComputePipelineDescriptor);
  EXPECT_SIZE(BindGroupEntry, BindGroupEntry);
  EXPECT_SIZE(BindGroupDescriptor, BindGroupDescriptor);
  EXPECT_SIZE(QuerySetDescriptor, QuerySetDescriptor);
  EXPECT_SIZE(TimestampWrites, ComputePassTimestampWrites);
  EXPECT_SIZE(PassDescriptor, ComputePassDescriptor);
}

TEST(WgpuApi, FieldsLieWhereTheHeadersPutThem) {
  EXPECT_FIELD(InstanceExtras, backends, InstanceExtras, backends);
  EXPECT_FIELD(AdapterInfo, vendor, AdapterInfo, vendor);
  EXPECT_FIELD(AdapterInfo, device, AdapterInfo, device);
  EXPECT_FIELD(AdapterInfo, description, AdapterInfo, description);
  EXPECT_FIELD(AdapterInfo, backend, AdapterInfo, backendType);
  EXPECT_FIELD(AdapterInfo, type, AdapterInfo, adapterType);
  EXPECT_FIELD(AdapterInfo, vendor_id, AdapterInfo, vendorID);
  EXPECT_FIELD(Limits, storage_buffers, Limits, maxStorageBuffersPerShaderStage);
  EXPECT_FIELD(Limits, storage_binding_bytes, Limits, maxStorageBufferBindingSize);
  EXPECT_FIELD(Limits, buffer_bytes, Limits, maxBufferSize);
  EXPECT_FIELD(Limits, workgroup_bytes, Limits, maxComputeWorkgroupStorageSize);
  EXPECT_FIELD(Limits, workgroup_invocations, Limits, maxComputeInvocationsPerWorkgroup);
  EXPECT_FIELD(Limits, workgroup_size_x, Limits, maxComputeWorkgroupSizeX);
  EXPECT_FIELD(Limits, workgroup_size_y, Limits, maxComputeWorkgroupSizeY);
  EXPECT_FIELD(Limits, workgroup_size_z, Limits, maxComputeWorkgroupSizeZ);
  EXPECT_FIELD(MapCallback, function, BufferMapCallbackInfo, callback);
  EXPECT_FIELD(MapCallback, data, BufferMapCallbackInfo, userdata1);
  EXPECT_FIELD(DeviceDescriptor, features, DeviceDescriptor, requiredFeatures);
  EXPECT_FIELD(DeviceDescriptor, limits, DeviceDescriptor, requiredLimits);
  EXPECT_FIELD(DeviceDescriptor, on_lost, DeviceDescriptor, deviceLostCallbackInfo);
  EXPECT_FIELD(DeviceDescriptor, on_error, DeviceDescriptor, uncapturedErrorCallbackInfo);
  EXPECT_FIELD(BufferDescriptor, usage, BufferDescriptor, usage);
  EXPECT_FIELD(BufferDescriptor, size, BufferDescriptor, size);
  EXPECT_FIELD(LayoutEntry, visibility, BindGroupLayoutEntry, visibility);
  EXPECT_FIELD(LayoutEntry, buffer_type, BindGroupLayoutEntry, buffer.type);
  EXPECT_FIELD(LayoutEntry, has_dynamic_offset, BindGroupLayoutEntry, buffer.hasDynamicOffset);
  EXPECT_FIELD(PipelineDescriptor, module, ComputePipelineDescriptor, compute.module);
  EXPECT_FIELD(PipelineDescriptor, entry_point, ComputePipelineDescriptor, compute.entryPoint);
  EXPECT_FIELD(BindGroupEntry, offset, BindGroupEntry, offset);
  EXPECT_FIELD(BindGroupEntry, size, BindGroupEntry, size);
  EXPECT_FIELD(BindGroupDescriptor, count, BindGroupDescriptor, entryCount);
  EXPECT_FIELD(QuerySetDescriptor, count, QuerySetDescriptor, count);
  EXPECT_FIELD(TimestampWrites, at_end, ComputePassTimestampWrites, endOfPassWriteIndex);
}

/// The size of a type, negative for a pointer or a float.
template <class T>
int shape_of() {
  if constexpr (std::is_void_v<T>) {
    return 0;
  } else {
    return (std::is_pointer_v<T> || std::is_floating_point_v<T> ? -1 : 1) * static_cast<int>(sizeof(T));
  }
}

template <class Result, class... Parameters>
std::vector<int> shapes_of(Result (* /*function*/)(Parameters...)) {
  return {shape_of<Result>(), shape_of<Parameters>()...};
}

TEST(WgpuApi, FunctionsHaveTheHeadersSignatures) {
#define EXPECT_SIGNATURE(name, ...) \
  EXPECT_EQ(shapes_of(std::add_pointer_t<__VA_ARGS__>{}), shapes_of(decltype(&wgpu##name){})) << #name;
  TREADLE_WGPU_FUNCTIONS(EXPECT_SIGNATURE)
}

}  // namespace
}  // namespace treadle::device::webgpu::api
#else
TEST(WgpuApi, MatchesTheHeaders) { GTEST_SKIP() << "wgpu.h and webgpu.h were not found; set WGPU_INCLUDE_DIR"; }
#endif
