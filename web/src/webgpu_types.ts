// The part of WebGPU that Treadle uses. They are not global, so that they cannot clash with a program's own.

export interface Gpu {
  requestAdapter(options: { powerPreference: string }): Promise<Adapter | null>;
}

export interface Adapter {
  info: Record<string, unknown>;
  limits: Record<string, number>;
  features: ReadonlySet<string>;
  requestDevice(descriptor: object): Promise<Device>;
}

export interface Device extends EventTarget {
  lost: Promise<{ reason: string; message: string }>;
  queue: {
    writeBuffer(buffer: Buffer, offset: number, bytes: Uint8Array): void;
    submit(commands: object[]): void;
    onSubmittedWorkDone(): Promise<void>;
  };
  pushErrorScope(filter: "validation" | "out-of-memory"): void;
  popErrorScope(): Promise<{ message: string } | null>;
  createBuffer(descriptor: { size: number; usage: number }): Buffer;
  createShaderModule(descriptor: { label: string; code: string }): ShaderModule;
  createBindGroupLayout(descriptor: { entries: object[] }): object;
  createPipelineLayout(descriptor: { bindGroupLayouts: object[] }): object;
  createComputePipelineAsync(descriptor: { label: string; layout: object; compute: object }): Promise<object>;
  createBindGroup(descriptor: { layout: object; entries: object[] }): object;
  createQuerySet(descriptor: { type: "timestamp"; count: number }): object;
  createCommandEncoder(): Encoder;
}

export interface ErrorEvent extends Event {
  error: { message: string };
}

export interface Buffer {
  mapAsync(mode: number, offset: number, size: number): Promise<void>;
  getMappedRange(offset: number, size: number): ArrayBuffer;
  unmap(): void;
  destroy(): void;
}

export interface ShaderModule {
  label: string;
  getCompilationInfo(): Promise<{ messages: { type: string; message: string; lineNum: number; linePos: number }[] }>;
}

export interface Encoder {
  beginComputePass(descriptor: object): Pass;
  clearBuffer(buffer: Buffer, offset: number, size: number): void;
  copyBufferToBuffer(from: Buffer, fromOffset: number, to: Buffer, toOffset: number, size: number): void;
  resolveQuerySet(queries: object, first: number, count: number, to: Buffer, offset: number): void;
  finish(): object;
}

export interface Pass {
  setPipeline(pipeline: object): void;
  setBindGroup(number: number, group: object): void;
  dispatchWorkgroups(x: number, y: number, z: number): void;
  end(): void;
}
