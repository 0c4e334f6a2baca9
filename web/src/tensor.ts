import { plainBytes } from "./download.js";
import { InvalidArgument } from "./errors.js";
import { Handle, type Runtime } from "./runtime.js";

/** Floats of 16 bits and fewer are held as their bits. Those of under 8 bits are packed, the first in the lowest. */
const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  int4: Int8Array,
  uint4: Uint8Array,
} as const;

type NumberType = keyof typeof ARRAYS;
export type TensorType = NumberType | "string";
export type NumberArray = InstanceType<(typeof ARRAYS)[NumberType]>;
export type TensorData = NumberArray | string[];
type Elements = ArrayBufferView | readonly (number | bigint | boolean)[] | readonly string[];

/** A tensor, as the module is told of it and tells of it. */
export interface Described {
  type: TensorType;
  dims: readonly number[];
  data?: ArrayBuffer;
  strings?: string[];
  id?: number;
}

export function typeOf(data: Elements): TensorType {
  if (Array.isArray(data))
    return typeof data[0] === "string" ? "string" : typeof data[0] === "boolean" ? "bool" : "float32";
  if (data instanceof Uint8ClampedArray) return "uint8";
  if (data.constructor.name === "Float16Array") return "float16";
  const type = (Object.keys(ARRAYS) as NumberType[]).find((name) => data instanceof ARRAYS[name]);
  if (!type) throw new InvalidArgument("a tensor's data must be a typed array or an array");
  return type;
}

function dataOf(type: TensorType, given: Elements): TensorData {
  if (type === "string") {
    if (!Array.isArray(given)) throw new InvalidArgument("the data of a string tensor must be an array");
    return given as string[];
  }
  if (!Object.hasOwn(ARRAYS, type)) throw new InvalidArgument(`there is no tensor type '${type}'`);
  const kind = ARRAYS[type];
  if (given instanceof kind) return given as NumberArray;
  if (ArrayBuffer.isView(given)) {
    if (typeOf(given) !== type) throw new InvalidArgument(`the data of a ${type} tensor must be a ${kind.name}`);
    return new kind(given.buffer as ArrayBuffer, given.byteOffset, given.byteLength / kind.BYTES_PER_ELEMENT);
  }
  if (/^b?float16$|4$/.test(type) && kind.BYTES_PER_ELEMENT < 8)
    throw new InvalidArgument(`give ${type} as its bits, in a ${kind.name}`);
  const elements = given as readonly number[];
  return kind === BigInt64Array || kind === BigUint64Array
    ? new kind(elements.map(BigInt))
    : new (kind as Float32ArrayConstructor)(elements);
}

function dataIn({ type, data, strings }: Described): TensorData {
  return strings ?? new (ARRAYS[type as NumberType] ?? Uint8Array)(data as ArrayBuffer);
}

/** onnxruntime-web's tensor. One that a run left on the GPU has no `data` until `getData` has fetched it. */
export class Tensor {
  readonly type: TensorType;
  readonly dims: readonly number[];
  #data?: TensorData;
  #handle?: Handle;

  constructor(type: TensorType, data: Elements, dims?: readonly number[]);
  constructor(data: Elements, dims?: readonly number[]);
  constructor(...given: [TensorType, Elements, (readonly number[])?] | [Elements, (readonly number[])?]) {
    const [type, data, dims] = (typeof given[0] === "string" ? given : [typeOf(given[0]), ...given]) as [
      TensorType,
      Elements,
      number[]?,
    ];
    this.type = type;
    this.#data = dataOf(type, data);
    this.dims = dims ? [...dims] : [this.#data.length];
    if (!this.dims.every((size) => Number.isSafeInteger(size) && size >= 0))
      throw new InvalidArgument(`[${dims}] is no shape`);
    const length = type === "int4" || type === "uint4" ? Math.ceil(this.size / 2) : this.size;
    if (this.#data.length !== length)
      throw new InvalidArgument(`the shape [${dims}] takes ${length} elements, got ${this.#data.length}`);
  }

  get size(): number {
    return this.dims.reduce((product, size) => product * size, 1);
  }

  get location(): "cpu" | "gpu-buffer" | "none" {
    return this.#data ? "cpu" : this.#handle ? "gpu-buffer" : "none";
  }

  get data(): TensorData {
    if (this.#data) return this.#data;
    throw new InvalidArgument(
      this.#handle ? "this tensor is on the GPU; call getData" : "this tensor has been disposed",
    );
  }

  /** Moves the tensor from the GPU to the host. Nothing else can see its buffer, so that is always released. */
  async getData(_releaseData?: boolean): Promise<TensorData> {
    const described = await this.#handle?.request<Described>("read");
    // Meanwhile, it may have been read or disposed.
    if (described && this.#handle) {
      this.dispose();
      this.#data = dataIn(described);
    }
    return this.data;
  }

  reshape(dims: readonly number[]): Tensor {
    return new Tensor(this.type, this.data, dims);
  }

  dispose(): void {
    this.#handle?.release();
    this.#handle = this.#data = undefined;
  }

  /** @internal */
  static from(runtime: Runtime, described: Described): Tensor {
    const tensor = Object.assign(new Tensor("float32", []), { type: described.type, dims: described.dims });
    tensor.#handle = described.id === undefined ? undefined : new Handle(runtime, described.id);
    tensor.#data = tensor.#handle ? undefined : dataIn(described);
    return tensor;
  }

  /** @internal */
  describe(runtime: Runtime): object {
    const { type, dims } = this;
    if (type === "string") return { type, dims, strings: this.data };
    if (!this.#handle) return { type, dims, data: plainBytes(this.data as NumberArray) };
    if (this.#handle.runtime !== runtime) throw new InvalidArgument("this tensor was lost when Treadle stopped");
    return { id: this.#handle.id };
  }
}
