import { FileError, messageOf } from "./errors.js";

/** An address, or the bytes themselves. */
export type Source = string | URL | Blob | ArrayBufferLike | ArrayBufferView;

interface NodeGlobals {
  process?: { getBuiltinModule?(name: string): Files };
}

interface Files {
  readFile(file: string | URL): Promise<Uint8Array>;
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

/** Node cannot fetch a file, so there a path or a file's address is read from the disk. */
async function bytesAt(address: string): Promise<Uint8Array> {
  const files = (globalThis as NodeGlobals).process?.getBuiltinModule?.("node:fs/promises");
  if (!files || /^(https?|data|blob):/i.test(address)) return download(address);
  try {
    return plainBytes(await files.readFile(address.startsWith("file:") ? new URL(address) : address));
  } catch (error) {
    throw new FileError(`cannot read ${address}: ${messageOf(error)}`, { cause: error });
  }
}

export async function bytesOf(source: Source): Promise<Uint8Array> {
  if (typeof source === "string" || source instanceof URL) return bytesAt(String(source));
  if (source instanceof Blob) return new Uint8Array(await source.arrayBuffer());
  return ArrayBuffer.isView(source) ? plainBytes(source) : new Uint8Array(source);
}
