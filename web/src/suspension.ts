// JavaScript Promise Integration, by which the module waits for the GPU while the page goes on.

interface PromiseIntegration {
  Suspending: new (wait: (...parameters: number[]) => unknown) => WebAssembly.ImportValue;
  promising(call: (request: number) => number): (request: number) => Promise<number>;
}

const integration = WebAssembly as unknown as PromiseIntegration;

/** Without it, only the CPU device works. */
export const canSuspend = "Suspending" in WebAssembly;

export function suspending(wait: (...parameters: number[]) => unknown): WebAssembly.ImportValue {
  return canSuspend ? new integration.Suspending(wait) : wait;
}

export function promising(call: (request: number) => number): (request: number) => number | Promise<number> {
  return canSuspend ? integration.promising(call) : call;
}
