import { FileError, messageOf } from "./errors.js";

/** An address, or the bytes themselves. */
export type Source = string | URL | Blob | ArrayBufferLike | ArrayBufferView;

interface NodeGlobals {
  process?: { getBuiltinModule?(name: string): { readFile(file: URL): Promise<Uint8Array> } };
}

export async function download(
  address: string | URL,
  init?: RequestInit,
  fetchImpl = fetch,
): Promise<Uint8Array<ArrayBuffer>> {
  try {
    const response = await fetchImpl(address, init);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (error) {
    throw new FileError(`cannot fetch ${address}: ${messageOf(error)}`, { cause: error });
  }
}

/** Node's Buffer would turn itself into JSON. */
export function plainBytes(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export async function bytesOf(source: Source): Promise<Uint8Array> {
  // Node cannot fetch a file.
  const files = (globalThis as NodeGlobals).process?.getBuiltinModule?.("node:fs/promises");
  if (files && source instanceof URL && source.protocol === "file:") return plainBytes(await files.readFile(source));
  if (typeof source === "string" || source instanceof URL) return download(source);
  if (source instanceof Blob) return new Uint8Array(await source.arrayBuffer());
  return ArrayBuffer.isView(source) ? plainBytes(source) : new Uint8Array(source);
}
