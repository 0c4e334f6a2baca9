#pragma once

#include "base/browser/imports.h"
#include "device/webgpu/api.h"

// What web/src/webgpu.ts supplies. A handle is a number that only it can look up, and a size is a double.
namespace treadle::device::webgpu::js {

using Handle = const void*;
/// A promise, whose `outcome` is 0 until it is settled.
using Promise = const void*;

/// It waits. Gives why there is no adapter, if there is none.
char* TREADLE_IMPORT(gpu, findAdapter)();
/// A field of its GPUAdapterInfo.
char* TREADLE_IMPORT(gpu, adapterInfo)(const char* field);
double TREADLE_IMPORT(gpu, adapterLimit)(const char* name);
bool TREADLE_IMPORT(gpu, adapterHas)(const char* feature);
/// It waits. The descriptor is JSON. Gives why it failed, if it did.
char* TREADLE_IMPORT(gpu, requestDevice)(const char* descriptor, api::Device* device);
char* TREADLE_IMPORT(gpu, causeOfLoss)(Handle device);
/// The first error since the last call.
char* TREADLE_IMPORT(gpu, takeError)(Handle device, bool* is_out_of_memory);

/// These two may wait, so that their errors can be taken as soon as they return.
api::Buffer TREADLE_IMPORT(gpu, createBuffer)(Handle device, double size, uint32_t usage);
api::ComputePipeline TREADLE_IMPORT(gpu, createPipeline)(Handle device, Handle layout, Handle shader);
api::ShaderModule TREADLE_IMPORT(gpu, createShader)(Handle device, const char* label, size_t label_size,
                                                    const char* code, size_t size);
api::BindGroupLayout TREADLE_IMPORT(gpu, createBindGroupLayout)(Handle device, const uint32_t* types, size_t count);
api::PipelineLayout TREADLE_IMPORT(gpu, createPipelineLayout)(Handle device, Handle group);
/// Each entry is a buffer, an offset and a size.
api::BindGroup TREADLE_IMPORT(gpu, createBindGroup)(Handle device, Handle layout, const double* entries, size_t count);
api::QuerySet TREADLE_IMPORT(gpu, createTimestamps)(Handle device, uint32_t count);
api::CommandEncoder TREADLE_IMPORT(gpu, createEncoder)(Handle device);
void TREADLE_IMPORT(gpu, release)(Handle object);
void TREADLE_IMPORT(gpu, destroy)(Handle object);

/// With `queries`, the time of its end is written to one of them.
api::ComputePassEncoder TREADLE_IMPORT(gpu, beginPass)(Handle encoder, Handle queries, uint32_t query);
void TREADLE_IMPORT(gpu, setPipeline)(api::ComputePassEncoder pass, api::ComputePipeline pipeline);
void TREADLE_IMPORT(gpu, setBindGroup)(Handle pass, uint32_t number, Handle group);
void TREADLE_IMPORT(gpu, dispatch)(api::ComputePassEncoder pass, uint32_t x, uint32_t y, uint32_t z);
void TREADLE_IMPORT(gpu, endPass)(api::ComputePassEncoder pass);
void TREADLE_IMPORT(gpu, clear)(Handle encoder, Handle buffer, double offset, double size);
void TREADLE_IMPORT(gpu, copy)(Handle encoder, Handle from, double from_offset, Handle to, double to_offset,
                               double size);
void TREADLE_IMPORT(gpu, resolve)(Handle encoder, Handle queries, uint32_t first, uint32_t count, Handle to,
                                  double offset);
api::CommandBuffer TREADLE_IMPORT(gpu, finish)(Handle encoder);

void TREADLE_IMPORT(gpu, write)(Handle device, Handle buffer, double offset, const void* bytes, size_t size);
/// `commands` may be null.
void TREADLE_IMPORT(gpu, submit)(Handle device, Handle commands);
Promise TREADLE_IMPORT(gpu, workDone)(Handle device);
Promise TREADLE_IMPORT(gpu, map)(Handle buffer, size_t offset, size_t size);
void TREADLE_IMPORT(gpu, readMapped)(Handle buffer, size_t offset, size_t size, void* to);
void TREADLE_IMPORT(gpu, unmap)(api::Buffer buffer);
/// 1 if it was kept, and 2 if not.
uint32_t TREADLE_IMPORT(gpu, outcome)(Promise promise);
void TREADLE_IMPORT(gpu, waitFor)(Promise promise);

}  // namespace treadle::device::webgpu::js
