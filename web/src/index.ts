export { type DeviceInfo, type ExecutionProvider, listDevices, memoryUsage } from "./devices.js";
export type { Source } from "./download.js";
export { env } from "./env.js";
export {
  DeviceLost,
  FileError,
  InternalError,
  InvalidArgument,
  OutOfMemory,
  TreadleError,
  Unsupported,
} from "./errors.js";
export {
  type BenchResult,
  type CallOptions,
  getKernel,
  type Kernel,
  type KernelTensor,
  type TestResult,
} from "./kernel.js";
export type { PackageOptions } from "./package_files.js";
export { InferenceSession, type ProfileStep, type SessionOptions, type ValueMetadata } from "./session.js";
export { Tensor, type TensorData, type TensorType } from "./tensor.js";
