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

  request<T>(operation: string, fields: object = {}, listener?: (news: never) => void): Promise<T> {
    const answer = this.queue.then(() => {
      this.listener = listener;
      return this.exchange<T>({ operation, ...fields });
    });
    this.queue = answer.catch(() => undefined);
    return answer;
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

  private async exchange<T>(request: object): Promise<T> {
    if (this.crash) throw this.crash;
    const { heap } = this;
    const stored: number[] = [];
    const storing = (_: string, value: unknown) => {
      if (typeof value === "bigint") return Number(value);
      if (typeof value === "string") return value.toWellFormed();
      if (typeof value === "number" && !Number.isFinite(value)) return String(value);
      if (!(value instanceof Uint8Array)) return value;
      stored.push(heap.store(value));
      return { address: stored.at(-1), bytes: value.byteLength };
    };
    const copying = (key: string, value: { address: number; bytes: number }) =>
      key === "data" && value.address !== undefined ? heap.bytes(value.address, value.bytes).slice().buffer : value;
    try {
      const text = heap.storeText(JSON.stringify(request, storing));
      stored.push(text);
      const { result, error }: Answer<T> = JSON.parse(heap.text(await this.call(text)), copying);
      if (error) throw new ERRORS[error.name](error.message);
      return result;
    } finally {
      if (!this.crash) for (const address of stored) heap.exports.free(address);
    }
  }

  private async call(request: number): Promise<number> {
    try {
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
