import { messageOf } from "./errors.js";
import type { Buffer, Device, ErrorEvent, ShaderModule } from "./webgpu_types.js";

/** Making a buffer this large waits to see whether there was room. A smaller one's failure shows at the next read. */
const CHECKED_BYTES = 1 << 20;

/** An open GPUDevice, and what has gone wrong on it. */
export class Connection {
  causeOfLoss?: string;
  error?: { message: string; isOutOfMemory: boolean };

  constructor(readonly device: Device) {
    device.lost.then((loss) => {
      this.causeOfLoss = loss.message || loss.reason;
    });
    device.addEventListener("uncapturederror", (event) => {
      const { error } = event as ErrorEvent;
      this.error ??= { message: error.message, isOutOfMemory: error.constructor.name === "GPUOutOfMemoryError" };
    });
  }

  createBuffer(size: number, usage: number): Buffer | Promise<Buffer> {
    if (size < CHECKED_BYTES) return this.device.createBuffer({ size, usage });
    this.device.pushErrorScope("out-of-memory");
    const buffer = this.device.createBuffer({ size, usage });
    return this.takeScope(true).then(() => buffer);
  }

  /** A shader's errors are those of the pipeline that follows it. */
  createShader(label: string, code: string): ShaderModule {
    this.device.pushErrorScope("validation");
    const shader = this.device.createShaderModule({ label, code });
    this.device.popErrorScope().catch(() => undefined);
    return shader;
  }

  async createPipeline(layout: object, module: ShaderModule): Promise<object | undefined> {
    const { label } = module;
    try {
      return await this.device.createComputePipelineAsync({ label, layout, compute: { module, entryPoint: "main" } });
    } catch (error) {
      const { messages } = await module.getCompilationInfo().catch(() => ({ messages: [] }));
      // In the form of wgpu's reports, from which a package's own line is found.
      const faults = messages
        .filter(({ type }) => type === "error")
        .map(({ message, lineNum, linePos }) => `${message}\n┌─ ${label}:${lineNum}:${linePos}`);
      this.error ??= { message: faults.join("\n") || messageOf(error), isOutOfMemory: false };
      return undefined;
    }
  }

  private async takeScope(isOutOfMemory: boolean): Promise<void> {
    const error = await this.device.popErrorScope().catch(() => null);
    if (error) this.error ??= { message: error.message, isOutOfMemory };
  }
}
