import { type DeviceInfo, type ExecutionProvider, openFirst } from "./devices.js";
import { bytesOf, type Source } from "./download.js";
import { InvalidArgument } from "./errors.js";
import { Handle, Runtime } from "./runtime.js";
import { type Described, Tensor, type TensorType } from "./tensor.js";

type Location = "cpu" | "gpu-buffer";
type Feeds = Readonly<Record<string, Tensor>>;

/** Other options of onnxruntime-web are accepted, and mean nothing here. */
export interface SessionOptions {
  /** The first that is available runs the whole model. By default, that is the best device. */
  executionProviders?: readonly ExecutionProvider[];
  /** Sizes for named dimensions, which are then built into the kernels. */
  freeDimensionOverrides?: Readonly<Record<string, number>>;
  preferredOutputLocation?: Location | Readonly<Record<string, Location>>;
  /** The files that the model refers to, by their paths in it. A text is both the path and the address. */
  externalData?: readonly (string | { path: string; data: Source })[];
  [other: string]: unknown;
}

export interface ValueMetadata {
  name: string;
  isTensor: boolean;
  /** False for an input that has a default. */
  required: boolean;
  type: TensorType;
  shape: readonly (number | string)[];
}

/** Operations that were fused, and the kernels that compute them. */
export interface ProfileStep {
  operations: string;
  results: string;
  nodes: string[];
  variants: string[];
  launches: number;
  seconds: number;
}

interface Loaded {
  id: number;
  inputs: ValueMetadata[];
  outputs: ValueMetadata[];
}

async function filesOf(model: Source, externalData: SessionOptions["externalData"] = []): Promise<object> {
  if (!externalData.length) return { model: await bytesOf(model) };
  const files = [{ path: "the model", data: model }, ...externalData].map(async (file) =>
    typeof file === "string" ? [file, await bytesOf(file)] : [file.path, await bytesOf(file.data)],
  );
  return { files: await Promise.all(files) };
}

/** An ONNX model on one device, with the interface of onnxruntime-web. */
export class InferenceSession {
  /** Of the inputs that must be fed. */
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly ValueMetadata[];
  readonly outputMetadata: readonly ValueMetadata[];
  readonly #handle: Handle;
  readonly #staying: string[];

  private constructor(
    runtime: Runtime,
    loaded: Loaded,
    readonly device: DeviceInfo,
    location: SessionOptions["preferredOutputLocation"],
  ) {
    this.inputMetadata = loaded.inputs.filter((input) => input.required);
    this.outputMetadata = loaded.outputs;
    this.inputNames = this.inputMetadata.map((input) => input.name);
    this.outputNames = loaded.outputs.map((output) => output.name);
    this.#handle = new Handle(runtime, loaded.id);
    this.#staying = this.outputNames.filter(
      (name) =>
        device.name.startsWith("webgpu") && (typeof location === "object" ? location[name] : location) === "gpu-buffer",
    );
  }

  static create(model: Source, options?: SessionOptions): Promise<InferenceSession>;
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static async create(
    model: Source,
    options: SessionOptions | number = {},
    byteLength?: number,
    laterOptions?: SessionOptions,
  ): Promise<InferenceSession> {
    if (typeof options === "number")
      return InferenceSession.create(new Uint8Array(model as ArrayBufferLike, options, byteLength), laterOptions);
    const [runtime, files] = await Promise.all([Runtime.get(), filesOf(model, options.externalData)]);
    const [name, device] = await openFirst(runtime, options.executionProviders ?? ["auto"]);
    const loaded = await runtime.request<Loaded>("loadModel", {
      ...files,
      device: name,
      dimensions: options.freeDimensionOverrides ?? {},
    });
    return new InferenceSession(runtime, loaded, device, options.preferredOutputLocation);
  }

  /** `fetches` names the outputs to give; by default, all. Run options are accepted, and mean nothing here. */
  async run(feeds: Feeds, fetches?: readonly string[] | object, _options?: object): Promise<Record<string, Tensor>> {
    const wanted = this.#wanted(fetches);
    const outputs = await this.#handle.request<[string, Described][]>("runModel", {
      inputs: this.#describe(feeds),
      unwanted: this.outputNames.filter((name) => !wanted.includes(name)),
      staying: this.#staying,
    });
    return Object.fromEntries(outputs.map(([name, output]) => [name, Tensor.from(this.#handle.runtime, output)]));
  }

  /** The plan for these inputs, in the order that it runs, with the time that each step takes on its own. */
  async profile(feeds: Feeds): Promise<ProfileStep[]> {
    return this.#handle.request("profileModel", { inputs: this.#describe(feeds) });
  }

  release(): Promise<void> {
    return this.#handle.release();
  }

  #wanted(fetches: readonly string[] | object = {}): readonly string[] {
    if (Array.isArray(fetches)) {
      const unknown = fetches.find((name) => !this.outputNames.includes(name));
      if (unknown !== undefined) throw new InvalidArgument(`the model has no output '${unknown}'`);
      return fetches;
    }
    const named = Object.entries(fetches).filter(([name]) => this.outputNames.includes(name));
    if (named.some(([, tensor]) => tensor !== null))
      throw new InvalidArgument("outputs are new tensors, so a fetch must be null");
    return named.length ? named.map(([name]) => name) : this.outputNames;
  }

  #describe(feeds: Feeds): [string, object][] {
    return Object.entries(feeds).map(([name, tensor]) => {
      if (!(tensor instanceof Tensor)) throw new InvalidArgument(`the input '${name}' must be a Tensor`);
      return [name, tensor.describe(this.#handle.runtime)];
    });
  }
}
