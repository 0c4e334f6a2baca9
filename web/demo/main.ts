import { listDevices } from "../src/index.js";
import { startDigitPanel } from "./digit.js";
import { startModelPanel } from "./model.js";
import { startPackagePanel } from "./package.js";
import { find, make, Status } from "./page.js";

const status = new Status("#device-status");

status.attempt(async () => {
  const [gpu] = await listDevices();
  const name = gpu.isSoftware ? `${gpu.product}, in software` : gpu.product;
  if (!gpu.unavailable) find("#device").append(make("option", { value: "webgpu" }, `WebGPU: ${name}`));
  find("#device").append(make("option", { value: "wasm" }, "The CPU, with WebAssembly"));
  status.say(gpu.unavailable && `Models will run on the CPU, since ${gpu.unavailable}.`, true);
  startDigitPanel();
  startModelPanel();
  startPackagePanel();
});
