// Hugging Face's WebGPU kernel packages, with the interface of @huggingface/kernels.
import { FileError, InvalidArgument } from "./errors.js";
import { fetchPackage, type PackageOptions } from "./package_files.js";
import { Handle, Runtime } from "./runtime.js";
import { type Described, type NumberArray, Tensor, type TensorType, typeOf } from "./tensor.js";

type Scalar = number | bigint | boolean | string;
type Values = Readonly<Record<string, Scalar | readonly Scalar[]>>;

/** The class of `data` implies the type, and a Uint16Array holds float16. Narrow integers and bool come back 32 bits wide. */
export interface KernelTensor {
  data: NumberArray;
  shape: readonly number[];
  dtype?: TensorType;
}

type Inputs = Readonly<Record<string, KernelTensor | Tensor | Scalar>>;

export interface CallOptions {
  attrs?: Values;
  args?: Values;
  tunables?: Values;
  /** Optional outputs to make, and those whose type or shape the manifest cannot tell. */
  outputs?: Readonly<Record<string, { shape?: readonly number[]; dtype?: TensorType }>>;
  output?: "cpu" | "gpu";
  variant?: string;
}

export interface TestResult {
  name: string;
  variant: string;
  status: "passed" | "failed" | "skipped";
  message: string;
}

export interface Timing {
  variant: string;
  tunables: Values;
  seconds: number;
  /** Why there is no time, such as a wrong result. */
  failure: string;
}

export interface BenchResult {
  name: string;
  chosen: Timing;
  /** Of that, and of the other tunables if they were searched. */
  best: Timing;
  /** Of Treadle's own operator, on the same device. */
  builtInSeconds: number | null;
}

export interface CheckOptions<Result> {
  /** Only the cases whose names contain it. */
  filter?: string;
  onResult?: (result: Result) => void;
}

export interface Kernel {
  (inputs: Inputs, options: CallOptions & { output: "gpu" }): Promise<Record<string, Tensor>>;
  (inputs: Inputs, options?: CallOptions): Promise<Record<string, Required<KernelTensor>>>;
  readonly opId: string;
  readonly manifest: unknown;
  readonly metadata: unknown;
  /** Runs each case of test.json on every variant that is eligible for it. */
  test(options?: CheckOptions<TestResult>): Promise<TestResult[]>;
  bench(options?: CheckOptions<BenchResult> & { preset?: string; search?: boolean }): Promise<BenchResult[]>;
  release(): Promise<void>;
}

const WIDE: Partial<Record<TensorType, Int32ArrayConstructor | Uint32ArrayConstructor>> = {
  int8: Int32Array,
  int16: Int32Array,
  uint8: Uint32Array,
  uint16: Uint32Array,
  bool: Uint32Array,
};

function toTensor(given: KernelTensor | Tensor): Tensor {
  if (given instanceof Tensor) return given;
  const { data, shape, dtype = data instanceof Uint16Array ? "float16" : typeOf(data) } = given;
  return new Tensor(dtype, WIDE[dtype] ? Array.from(data as Int32Array) : data, shape);
}

function fromTensor({ type, dims, data }: Tensor): Required<KernelTensor> {
  const wide = WIDE[type];
  return { data: wide ? new wide(data as Int32Array) : (data as NumberArray), shape: dims, dtype: type };
}

async function call(handle: Handle, inputs: Inputs, options: CallOptions = {}): Promise<object> {
  const { attrs = {}, tunables = {}, outputs = {}, variant = "" } = options;
  if (Object.values(outputs).some((output) => output instanceof Tensor))
    throw new InvalidArgument("outputs are new tensors, so give only their shape and dtype");
  const [args, tensors] = [{ ...options.args }, [] as [string, object][]];
  for (const [name, input] of Object.entries(inputs)) {
    if (typeof input === "object") tensors.push([name, toTensor(input).describe(handle.runtime)]);
    else args[name] = input;
  }
  const stays = options.output === "gpu";
  const results = await handle.request<[string, Described][]>("callPackage", {
    inputs: tensors,
    attrs,
    args,
    tunables,
    outputs,
    variant,
    stays,
  });
  return Object.fromEntries(
    results.map(([name, described]) => {
      const tensor = Tensor.from(handle.runtime, described);
      return [name, stays ? tensor : fromTensor(tensor)];
    }),
  );
}

async function check<Result>(
  handle: Handle,
  operation: string,
  { onResult, ...fields }: CheckOptions<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  await handle.request(operation, { filter: "", preset: "", search: false, ...fields }, (result: Result) => {
    results.push(result);
    onResult?.(result);
  });
  return results;
}

/** `source` is `OWNER/NAME` on Hugging Face's Hub, or the address of a package's folder. */
export async function getKernel(source: string, options: PackageOptions = {}): Promise<Kernel> {
  const [{ files, opId, manifest, metadata }, runtime] = await Promise.all([
    fetchPackage(source, options),
    Runtime.get(),
  ]);
  const { id, name } = await runtime.request<{ id: number; name: string }>("openPackage", {
    files,
    device: "webgpu",
    unsealed: options.verifyHashes === false,
  });
  const handle = new Handle(runtime, id);
  const wrong = [opId, options.expectedOpId].find((expected) => expected !== undefined && expected !== name);
  if (wrong !== undefined) {
    await handle.release();
    throw new FileError(`${source} holds the operator '${name}', and not '${wrong}'`);
  }
  return Object.assign(call.bind(undefined, handle), {
    opId: name,
    manifest,
    metadata,
    test: (checking = {}) => check<TestResult>(handle, "testPackage", checking),
    bench: (checking = {}) => check<BenchResult>(handle, "benchPackage", checking),
    release: handle.release,
  }) as Kernel;
}
