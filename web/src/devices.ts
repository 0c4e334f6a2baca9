import { messageOf, Unsupported } from "./errors.js";
import { Runtime } from "./runtime.js";

export interface DeviceInfo {
  /** Such as "webgpu:0"; the back end's name alone if it is unavailable. */
  name: string;
  product: string;
  isSoftware: boolean;
  /** Why the back end has no device. Empty for a device. */
  unavailable: string;
}

/** "wasm" is another name for "cpu". */
export type ExecutionProvider = string | { name: string };

function deviceName(provider: ExecutionProvider): string {
  const name = typeof provider === "string" ? provider : provider.name;
  return name === "wasm" ? "cpu" : name;
}

export async function listDevices(): Promise<DeviceInfo[]> {
  return (await Runtime.get()).request("devices");
}

/** The bytes that the module has allocated, and those that it holds on a device, in use or kept for reuse. */
export async function memoryUsage(device = "cpu"): Promise<{ heap: number; device: number }> {
  return (await Runtime.get()).request("memoryUsage", { device: deviceName(device) });
}

/** The name of the first that can be opened, and what it is. */
export async function openFirst(
  runtime: Runtime,
  providers: readonly ExecutionProvider[],
): Promise<[string, DeviceInfo]> {
  const failures: string[] = [];
  for (const provider of providers) {
    const device = deviceName(provider);
    try {
      const info = await runtime.request<DeviceInfo>("openDevice", { device });
      if (failures.length) console.warn(`treadle: running on ${info.name}, because ${failures.join("; ")}`);
      return [device, info];
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  throw new Unsupported(failures.join("; ") || "no execution provider was given");
}
