// Finds and fetches the files of a kernel package. The module checks them.
import { download } from "./download.js";
import { FileError, InvalidArgument } from "./errors.js";

export interface PackageOptions {
  /** A package on the Hub needs one of these. Version N is its branch `vN`; a revision wins. */
  version?: number;
  revision?: string;
  /** Allows a package on the Hub whose owner is not `webgpu-kernels`, or at an address of another origin. */
  trustRemoteCode?: boolean;
  expectedOpId?: string;
  verifyHashes?: boolean;
  /** Sent to the Hub only. */
  token?: string;
  fetchImpl?: typeof fetch;
  /** Also fetches test.json and bench.json, for `test` and `bench`. */
  withChecks?: boolean;
}

export interface PackageFiles {
  files: [string, Uint8Array][];
  /** The id that its address promises. */
  opId?: string;
  metadata: unknown;
  manifest: unknown;
}

const NAME = /^(?!\.+$)[\w.-]+$/;
const TRUSTED_OWNER = "webgpu-kernels";

function distrust(what: string): never {
  throw new InvalidArgument(
    `${what} would run a stranger's shaders on your GPU; if you trust it, pass trustRemoteCode`,
  );
}

function locate(source: string, options: PackageOptions): { base: string; opId?: string; headers?: HeadersInit } {
  if (/^(https?:|\/|\.)/.test(source)) {
    const address = new URL(source, globalThis.location?.href);
    if (address.origin !== globalThis.location?.origin && !options.trustRemoteCode) distrust(source);
    return { base: address.href.replace(/\/$/, "") };
  }
  const [owner, name, ...rest] = source.split("/");
  if (rest.length || !NAME.test(owner) || !NAME.test(name ?? ""))
    throw new InvalidArgument(`expected OWNER/NAME on the Hub, or an address, got '${source}'`);
  if (owner !== TRUSTED_OWNER && !options.trustRemoteCode) distrust(source);
  const revision = options.revision ?? (options.version === undefined ? undefined : `v${options.version}`);
  if (!revision) throw new InvalidArgument(`for ${source} on the Hub, give a version or a revision`);
  return {
    base: `https://huggingface.co/kernels/${source}/resolve/${encodeURIComponent(revision)}`,
    opId: name,
    headers: options.token ? { Authorization: `Bearer ${options.token}` } : undefined,
  };
}

function parse(name: string, bytes: Uint8Array | undefined): { digest?: { files?: object } } {
  try {
    return JSON.parse(new TextDecoder().decode(bytes)) ?? {};
  } catch {
    throw new FileError(`the package's ${name} is missing, or is not JSON`);
  }
}

export async function fetchPackage(source: string, options: PackageOptions): Promise<PackageFiles> {
  const { base, opId, headers } = locate(source, options);
  const fetchFile = async (name: string): Promise<[string, Uint8Array]> => {
    if (!name.split("/").every((part) => NAME.test(part)))
      throw new FileError(`'${name}' cannot name a package's file`);
    return [name, await download(`${base}/build/webgpu/${name}`, { headers }, options.fetchImpl)];
  };
  const first = await fetchFile("metadata.json");
  const metadata = parse(...first);
  const names = Object.keys(metadata.digest?.files ?? {}).filter(
    (name) => options.withChecks || !/^(test|bench)\.json$/.test(name),
  );
  const files = [first, ...(await Promise.all(names.map(fetchFile)))];
  return { files, opId, metadata, manifest: parse("manifest.json", new Map(files).get("manifest.json")) };
}
