import { type BenchResult, getKernel, type Kernel, listDevices, type TestResult } from "../src/index.js";
import { duration, find, make, row, Status } from "./page.js";

interface Report {
  package: string;
  /** With the digests of its files. */
  metadata: unknown;
  device: string;
  browser: string;
  tests?: TestResult[];
  benchmarks?: BenchResult[];
}

const status = new Status("#package .status");
const source = find<HTMLInputElement>("#source");
const folder = find<HTMLInputElement>("#folder");
let report: Report | undefined;

/** The folder that was chosen may be the package's, or its build/webgpu. */
function readingFrom(files: File[]): typeof fetch {
  return async (address) => {
    const [, name] = String(address).split("/build/webgpu/");
    const file = files.find(({ webkitRelativePath: path }) => path.replace(/^[^/]+\/(build\/webgpu\/)?/, "") === name);
    return new Response(file, { status: file ? 200 : 404 });
  };
}

function open(): Promise<Kernel> {
  const files = [...(folder.files ?? [])];
  if (files.length) return getKernel("./folder", { withChecks: true, fetchImpl: readingFrom(files) });
  return getKernel(source.value, { withChecks: true, version: 1 });
}

function addRow(name: string, variant: string, outcome: string, isFault: boolean): void {
  const line = row(name, variant, outcome);
  line.classList.toggle("fault", isFault);
  find("#package tbody").append(line);
}

async function runTests(kernel: Kernel, filter: string): Promise<[Partial<Report>, string]> {
  const tests = await kernel.test({
    filter,
    onResult: (test) => addRow(test.name, test.variant, `${test.status} ${test.message}`, test.status === "failed"),
  });
  const counts = ["passed", "failed", "skipped"].map(
    (kind) => `${tests.filter((test) => test.status === kind).length} ${kind}`,
  );
  return [{ tests }, counts.join(", ")];
}

async function runBenchmarks(kernel: Kernel, filter: string): Promise<[Partial<Report>, string]> {
  const onResult = ({ name, chosen, builtInSeconds }: BenchResult) => {
    const other = builtInSeconds === null ? "" : `; Treadle's own operator takes ${duration(builtInSeconds)}`;
    addRow(name, chosen.variant, chosen.failure || duration(chosen.seconds) + other, Boolean(chosen.failure));
  };
  const benchmarks = await kernel.bench({ filter, onResult });
  return [{ benchmarks }, `${benchmarks.length} measured`];
}

async function check(run: typeof runTests): Promise<void> {
  find("#package tbody").replaceChildren();
  status.say("Running…");
  const kernel = await open();
  try {
    const [results, summary] = await run(kernel, find<HTMLInputElement>("#filter").value);
    const [gpu] = await listDevices();
    const { opId, metadata } = kernel;
    const earlier = JSON.stringify(report?.metadata) === JSON.stringify(metadata) ? report : {};
    report = { ...earlier, package: opId, metadata, device: gpu.product, browser: navigator.userAgent, ...results };
    find<HTMLButtonElement>("#save").disabled = false;
    status.say(`${kernel.opId}: ${summary}.`);
  } finally {
    await kernel.release();
  }
}

function save(): void {
  const href = URL.createObjectURL(new Blob([JSON.stringify(report, undefined, 2)], { type: "application/json" }));
  make("a", { href, download: "kernel-report.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function startPackagePanel(): void {
  source.oninput = () => {
    folder.value = "";
  };
  find("#package form").onsubmit = (event) => {
    event.preventDefault();
    status.attempt(() => check(event.submitter?.id === "bench" ? runBenchmarks : runTests));
  };
  find("#save").onclick = save;
}
