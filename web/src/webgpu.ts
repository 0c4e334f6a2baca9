// The imports that src/device/webgpu/browser/imports.h declares.
import { Connection } from "./connection.js";
import { env } from "./env.js";
import { messageOf } from "./errors.js";
import type { Heap } from "./heap.js";
import { canSuspend, suspending } from "./suspension.js";
import type { Adapter, Buffer, Encoder, Gpu, Pass, ShaderModule } from "./webgpu_types.js";

const COMPUTE_STAGE = 4;
const MAP_FOR_READING = 1;
const BINDING_TYPES = ["uniform", "storage", "read-only-storage"];

interface Awaited {
  outcome: number;
  settled: Promise<void>;
}

/** Objects by number, from 1. */
class Handles {
  private readonly objects: (object | undefined)[] = [undefined];
  private readonly spare: number[] = [];
  /** A device that is opened under a second name is closed again at once, so the latest may not be the one in use. */
  private connections: Connection[] = [];

  add(object: object | undefined): number {
    if (!object) return 0;
    const handle = this.spare.pop() ?? this.objects.length;
    this.objects[handle] = object;
    if (object instanceof Connection) this.publish([...this.connections, object]);
    return handle;
  }

  get<T = object>(handle: number): T {
    return this.objects[handle] as T;
  }

  release(handle: number): void {
    const object = this.objects[handle];
    if (object instanceof Connection) this.publish(this.connections.filter((other) => other !== object));
    this.objects[handle] = undefined;
    this.spare.push(handle);
  }

  connection(handle: number): Connection {
    return this.get<Connection>(handle);
  }

  private publish(connections: Connection[]): void {
    this.connections = connections;
    env.webgpu.device = connections.at(-1)?.device;
  }
}

async function requestAdapter(): Promise<Adapter> {
  const gpu = (globalThis.navigator as { gpu?: Gpu } | undefined)?.gpu;
  if (!gpu) throw new Error("this browser has no WebGPU, or the page is not served over HTTPS or from localhost");
  const adapter = await gpu.requestAdapter({ powerPreference: env.webgpu.powerPreference });
  if (!adapter) throw new Error("the browser has WebGPU, but offers no adapter; turn on its hardware acceleration");
  return adapter;
}

function openingImports(heap: Heap, handles: Handles): WebAssembly.ModuleImports {
  let adapter: Adapter;
  const causeOfFailure = (work: Promise<unknown>) =>
    work.then(
      () => 0,
      (error) => heap.storeText(messageOf(error)),
    );
  const findAdapter = async () => {
    adapter = await requestAdapter();
  };
  // An adapter gives only one device.
  const requestDevice = async (descriptor: number, result: number) => {
    const device = await (await requestAdapter()).requestDevice(JSON.parse(heap.text(descriptor)));
    heap.words(result, 1)[0] = handles.add(new Connection(device));
  };
  return {
    findAdapter: canSuspend
      ? suspending(() => causeOfFailure(findAdapter()))
      : () => heap.storeText("WebGPU needs WebAssembly's JavaScript Promise Integration, which this browser lacks"),
    adapterInfo: (field: number) => heap.storeText(String(adapter.info[heap.text(field)] ?? "")),
    adapterLimit: (name: number) => adapter.limits[heap.text(name)],
    adapterHas: (feature: number) => adapter.features.has(heap.text(feature)),
    requestDevice: suspending((descriptor, result) => causeOfFailure(requestDevice(descriptor, result))),
    causeOfLoss: (device: number) => heap.storeText(handles.connection(device).causeOfLoss),
    takeError(device: number, isOutOfMemory: number) {
      const connection = handles.connection(device);
      const { error } = connection;
      connection.error = undefined;
      heap.bytes(isOutOfMemory, 1)[0] = error?.isOutOfMemory ? 1 : 0;
      return heap.storeText(error?.message);
    },
  };
}

function creatingImports(heap: Heap, handles: Handles): WebAssembly.ModuleImports {
  const deviceOf = (handle: number) => handles.connection(handle).device;
  return {
    createBuffer: suspending(async (device, size, usage) =>
      handles.add(await handles.connection(device).createBuffer(size, usage)),
    ),
    createPipeline: suspending(async (device, layout, shader) =>
      handles.add(
        await handles.connection(device).createPipeline(handles.get(layout), handles.get<ShaderModule>(shader)),
      ),
    ),
    createShader: (device: number, label: number, labelSize: number, code: number, size: number) =>
      handles.add(handles.connection(device).createShader(heap.text(label, labelSize), heap.text(code, size))),
    createBindGroupLayout(device: number, types: number, count: number) {
      const entries = Array.from(heap.words(types, count), (type, binding) => ({
        binding,
        visibility: COMPUTE_STAGE,
        buffer: { type: BINDING_TYPES[type] },
      }));
      return handles.add(deviceOf(device).createBindGroupLayout({ entries }));
    },
    createPipelineLayout: (device: number, group: number) =>
      handles.add(deviceOf(device).createPipelineLayout({ bindGroupLayouts: [handles.get(group)] })),
    createBindGroup(device: number, layout: number, triples: number, count: number) {
      const entries = Array.from({ length: count }, (_, binding) => {
        const [buffer, offset, size] = heap.doubles(triples + 24 * binding, 3);
        return { binding, resource: { buffer: handles.get(buffer), offset, size } };
      });
      return handles.add(deviceOf(device).createBindGroup({ layout: handles.get(layout), entries }));
    },
    createTimestamps: (device: number, count: number) =>
      handles.add(deviceOf(device).createQuerySet({ type: "timestamp", count })),
    createEncoder: (device: number) => handles.add(deviceOf(device).createCommandEncoder()),
    release: (object: number) => handles.release(object),
    destroy(handle: number) {
      const object = handles.get(handle);
      ((object instanceof Connection ? object.device : object) as { destroy(): void }).destroy();
    },
  };
}

function encodingImports(handles: Handles): WebAssembly.ModuleImports {
  const encoderOf = (handle: number) => handles.get<Encoder>(handle);
  const passOf = (handle: number) => handles.get<Pass>(handle);
  return {
    beginPass(encoder: number, queries: number, endOfPassWriteIndex: number) {
      const timestampWrites = queries ? { querySet: handles.get(queries), endOfPassWriteIndex } : undefined;
      return handles.add(encoderOf(encoder).beginComputePass({ timestampWrites }));
    },
    setPipeline: (pass: number, pipeline: number) => passOf(pass).setPipeline(handles.get(pipeline)),
    setBindGroup: (pass: number, number: number, group: number) =>
      passOf(pass).setBindGroup(number, handles.get(group)),
    dispatch: (pass: number, x: number, y: number, z: number) => passOf(pass).dispatchWorkgroups(x, y, z),
    endPass: (pass: number) => passOf(pass).end(),
    clear: (encoder: number, buffer: number, offset: number, size: number) =>
      encoderOf(encoder).clearBuffer(handles.get(buffer), offset, size),
    copy: (encoder: number, from: number, fromOffset: number, to: number, toOffset: number, size: number) =>
      encoderOf(encoder).copyBufferToBuffer(handles.get(from), fromOffset, handles.get(to), toOffset, size),
    resolve: (encoder: number, queries: number, first: number, count: number, to: number, offset: number) =>
      encoderOf(encoder).resolveQuerySet(handles.get(queries), first, count, handles.get(to), offset),
    finish: (encoder: number) => handles.add(encoderOf(encoder).finish()),
  };
}

function queueImports(heap: Heap, handles: Handles): WebAssembly.ModuleImports {
  const queueOf = (device: number) => handles.connection(device).device.queue;
  const watch = (promise: Promise<void>) => {
    const settle = (outcome: number) => () => {
      awaited.outcome = outcome;
    };
    const awaited: Awaited = { outcome: 0, settled: promise.then(settle(1), settle(2)) };
    return handles.add(awaited);
  };
  return {
    write: (device: number, buffer: number, offset: number, bytes: number, size: number) =>
      queueOf(device).writeBuffer(handles.get(buffer), offset, heap.bytes(bytes, size)),
    submit: (device: number, commands: number) => queueOf(device).submit(commands ? [handles.get(commands)] : []),
    workDone: (device: number) => watch(queueOf(device).onSubmittedWorkDone()),
    map: (buffer: number, offset: number, size: number) =>
      watch(handles.get<Buffer>(buffer).mapAsync(MAP_FOR_READING, offset, size)),
    readMapped: (buffer: number, offset: number, size: number, to: number) =>
      heap.bytes(to, size).set(new Uint8Array(handles.get<Buffer>(buffer).getMappedRange(offset, size))),
    unmap: (buffer: number) => handles.get<Buffer>(buffer).unmap(),
    outcome: (promise: number) => handles.get<Awaited>(promise).outcome,
    waitFor: suspending((promise) => handles.get<Awaited>(promise).settled),
  };
}

export function gpuImports(heap: Heap): WebAssembly.ModuleImports {
  const handles = new Handles();
  return {
    ...openingImports(heap, handles),
    ...creatingImports(heap, handles),
    ...encodingImports(handles),
    ...queueImports(heap, handles),
  };
}
