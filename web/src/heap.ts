import { OutOfMemory } from "./errors.js";

export interface Exports {
  memory: WebAssembly.Memory;
  malloc(bytes: number): number;
  free(address: number): void;
  call(request: number): number;
  reportLosses(): void;
  _initialize(): void;
}

const decoder = new TextDecoder();
const encoder = new TextEncoder();

/** The module's memory. A view of it is good only until the next allocation. Addresses arrive as signed numbers. */
export class Heap {
  exports!: Exports;

  bytes(address: number, count?: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.exports.memory.buffer, address >>> 0, count === undefined ? count : count >>> 0);
  }

  words(address: number, count: number): Uint32Array {
    return new Uint32Array(this.exports.memory.buffer, address >>> 0, count);
  }

  doubles(address: number, count: number): Float64Array {
    return new Float64Array(this.exports.memory.buffer, address >>> 0, count);
  }

  /** Without a `count`, up to a zero. */
  text(address: number, count = this.bytes(address).indexOf(0)): string {
    return decoder.decode(this.bytes(address, count));
  }

  /** A copy with a zero after it, for the caller to free. */
  store(bytes: Uint8Array): number {
    const address = bytes.length < 2 ** 31 ? this.exports.malloc(bytes.length + 1) >>> 0 : 0;
    if (!address) throw new OutOfMemory(`the module has no room for ${bytes.length} more bytes`);
    const place = this.bytes(address, bytes.length + 1);
    place.set(bytes);
    place[bytes.length] = 0;
    return address;
  }

  /** No text is a null pointer. */
  storeText(text: string | undefined): number {
    return text === undefined ? 0 : this.store(encoder.encode(text));
  }
}
