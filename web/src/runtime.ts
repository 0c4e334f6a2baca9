// Loads the module, and sends it requests one at a time. web/native/protocol.h describes them.
import { bytesOf } from "./download.js";
import { env } from "./env.js";
import {
  DeviceLost,
  FileError,
  InternalError,
  InvalidArgument,
  messageOf,
  OutOfMemory,
  Unsupported,
} from "./errors.js";
import { type Exports, Heap } from "./heap.js";
import { promising, suspending } from "./suspension.js";
import { systemImports } from "./system.js";
import { gpuImports } from "./webgpu.js";

const ERRORS = { DeviceLost, FileError, InternalError, InvalidArgument, OutOfMemory, Unsupported };

interface Answer<T> {
  result: T;
  error?: { name: keyof typeof ERRORS; message: string };
}

function exactNumber(value: bigint): number {
  if (!Number.isSafeInteger(Number(value))) throw new InvalidArgument(`${value} is too large for a scalar`);
  return Number(value);
}

/** One instance of the module. */
export class Runtime {
  private static latest?: Promise<Runtime>;

  private readonly heap = new Heap();
  private queue: Promise<unknown> = Promise.resolve();
  private listener?: (news: never) => void;
  private crash?: InternalError;

  /** After a failure to load, or a crash, it starts afresh. */
  static get(): Promise<Runtime> {
    Runtime.latest ??= new Runtime().load().catch((error) => {
      Runtime.latest = undefined;
      throw error;
    });
    return Runtime.latest;
  }

  /** The fields are copied at once, so the caller may change them while the request waits its turn. */
  async request<T>(operation: string, fields: object = {}, listener?: (news: never) => void): Promise<T> {
    if (this.crash) throw this.crash;
    const stored: number[] = [];
    try {
      const text = this.store({ operation, ...fields }, stored);
      const answer = this.queue.then(() => {
        this.listener = listener;
        return this.exchange<T>(text);
      });
      this.queue = answer.catch(() => undefined);
      return await answer;
    } finally {
      if (!this.crash) for (const address of stored) this.heap.exports.free(address);
    }
  }

  private async load(): Promise<Runtime> {
    const { heap } = this;
    const host = {
      digest: suspending(async (bytes, size, result) => {
        const digest = await crypto.subtle.digest("SHA-256", heap.bytes(bytes, size));
        heap.bytes(result, digest.byteLength).set(new Uint8Array(digest));
      }),
      // What the listener throws must not pass through the module.
      report: (news: number) =>
        queueMicrotask(this.listener?.bind(undefined, JSON.parse(heap.text(news)) as never) ?? (() => undefined)),
    };
    const { wasmPaths } = env.wasm;
    const code = await bytesOf(wasmPaths ? `${wasmPaths}treadle.wasm` : new URL("./treadle.wasm", import.meta.url));
    const { instance } = await WebAssembly.instantiate(code as BufferSource, {
      ...systemImports(heap),
      gpu: gpuImports(heap),
      host,
    }).catch((error) => {
      throw new Unsupported(`this browser cannot run treadle.wasm: ${messageOf(error)}`);
    });
    heap.exports = instance.exports as unknown as Exports;
    heap.exports._initialize();
    return this;
  }

  /** Gives the address of the request's text, and adds to `stored` all that is to be freed. */
  private store(request: object, stored: number[]): number {
    const storing = (_: string, value: unknown) => {
      if (typeof value === "bigint") return exactNumber(value);
      if (typeof value === "string") return value.toWellFormed();
      if (typeof value === "number" && !Number.isFinite(value)) return { notFinite: String(value) };
      if (!(value instanceof Uint8Array)) return value;
      stored.push(this.heap.store(value));
      return { address: stored.at(-1), bytes: value.byteLength };
    };
    const text = this.heap.storeText(JSON.stringify(request, storing));
    stored.push(text);
    return text;
  }

  private async exchange<T>(request: number): Promise<T> {
    if (this.crash) throw this.crash;
    const { heap } = this;
    const copying = (key: string, value: { address: number; bytes: number }) =>
      key === "data" && value.address !== undefined ? heap.bytes(value.address, value.bytes).slice().buffer : value;
    const { result, error }: Answer<T> = JSON.parse(heap.text(await this.call(request)), copying);
    if (error) throw new ERRORS[error.name](error.message);
    return result;
  }

  private async call(request: number): Promise<number> {
    try {
      this.heap.exports.reportLosses();
      return await promising(this.heap.exports.call)(request);
    } catch (cause) {
      Runtime.latest = undefined;
      this.crash = new InternalError(`Treadle has stopped (${messageOf(cause)}); make new sessions and kernels`, {
        cause,
      });
      throw this.crash;
    }
  }
}

const forgotten = new FinalizationRegistry<() => Promise<void>>((release) => release());

/** An object in the module. It is released when asked, or else some time after nothing refers to it. */
export class Handle {
  readonly release: () => Promise<void>;

  constructor(
    readonly runtime: Runtime,
    readonly id: number,
  ) {
    this.release = releaser(runtime, id);
    forgotten.register(this, this.release);
  }

  request<T>(operation: string, fields: object = {}, listener?: (news: never) => void): Promise<T> {
    return this.runtime.request(operation, { id: this.id, ...fields }, listener);
  }
}

/** It must not refer to the handle. Releasing twice, or after a crash, does nothing. */
function releaser(runtime: Runtime, id: number): () => Promise<void> {
  return () => runtime.request<void>("release", { id }).catch(() => undefined);
}
