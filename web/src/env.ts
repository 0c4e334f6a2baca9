export const env: {
  /** The folder that holds treadle.wasm, with a slash at its end. By default, that of this script. */
  wasm: { wasmPaths?: string | URL };
  webgpu: {
    powerPreference: "low-power" | "high-performance";
    /** The GPUDevice in use, for reading. */
    device?: unknown;
  };
} = { wasm: {}, webgpu: { powerPreference: "high-performance" } };
