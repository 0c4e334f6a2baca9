// The little of an operating system that the module asks for.
import type { Heap } from "./heap.js";

const NOT_SUPPORTED = 52;

export function systemImports(heap: Heap): WebAssembly.Imports {
  const write = (_file: number, pieces: number, count: number, written: number) => {
    const places = heap.words(pieces, 2 * count);
    let [text, bytes] = ["", 0];
    for (let i = 0; i < places.length; i += 2) {
      text += heap.text(places[i], places[i + 1]);
      bytes += places[i + 1];
    }
    console.warn(text.trimEnd());
    heap.words(written, 1)[0] = bytes;
    return 0;
  };
  return {
    env: { emscripten_notify_memory_growth: () => undefined },
    wasi_snapshot_preview1: {
      fd_write: write,
      fd_read: () => NOT_SUPPORTED,
      clock_time_get(_clock: number, _precision: bigint, result: number) {
        new DataView(heap.exports.memory.buffer).setBigUint64(
          result >>> 0,
          BigInt(Math.round(performance.now() * 1e6)),
          true,
        );
        return 0;
      },
      random_get(address: number, count: number) {
        crypto.getRandomValues(heap.bytes(address, count));
        return 0;
      },
      environ_sizes_get(count: number, bytes: number) {
        heap.words(count, 1)[0] = 0;
        heap.words(bytes, 1)[0] = 0;
        return 0;
      },
      environ_get: () => 0,
      proc_exit(status: number) {
        throw new Error(`it ended with status ${status}`);
      },
    },
  };
}
