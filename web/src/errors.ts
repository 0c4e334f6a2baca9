/** The base of everything that Treadle throws. After any but `DeviceLost`, sessions and kernels still work. */
export class TreadleError extends Error {}

/** An argument has the wrong name, type, shape or value. */
export class InvalidArgument extends TreadleError {
  override name = "InvalidArgument";
}

/** A file is missing or malformed. */
export class FileError extends TreadleError {
  override name = "FileError";
}

/** The request is valid, but Treadle, this browser or this device cannot serve it. */
export class Unsupported extends TreadleError {
  override name = "Unsupported";
}

export class OutOfMemory extends TreadleError {
  override name = "OutOfMemory";
}

/** What was on the device has gone. New sessions and kernels open it again. */
export class DeviceLost extends TreadleError {
  override name = "DeviceLost";
}

/** A bug in Treadle. */
export class InternalError extends TreadleError {
  override name = "InternalError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
