import { InferenceSession, type ProfileStep, type Source, Tensor, type ValueMetadata } from "../src/index.js";
import { DIGIT_MODEL } from "./digit.js";
import { chosenDevice, duration, find, make, row, Status } from "./page.js";

const MOST_ELEMENTS = 2 ** 25;

interface Chosen {
  name: string;
  model: Source;
  externalData: { path: string; data: File }[];
  /** A field for each size that the model leaves open. */
  sizes: Map<string, HTMLInputElement>;
}

const status = new Status("#model .status");
let chosen: Chosen = { name: DIGIT_MODEL, model: DIGIT_MODEL, externalData: [], sizes: new Map() };

/** Floats are random. Integers are 1, which suits indices, lengths and masks. */
function inputFor({ name, type, shape }: ValueMetadata, sizes: Chosen["sizes"]): Tensor {
  const dims = shape.map((size, axis) => {
    if (typeof size === "number") return size;
    const label = size || `${name}:${axis}`;
    const field = sizes.get(label) ?? make("input", { type: "number", min: "0", value: axis === 0 ? "1" : "32" });
    sizes.set(label, field);
    return Number(field.value);
  });
  const length = dims.reduce((product, size) => product * size, 1);
  if (length > MOST_ELEMENTS) throw new Error(`The input '${name}' is too large for this page: [${dims}].`);
  if (type.endsWith("float16")) return new Tensor(type, new Uint16Array(length), dims);
  if (type === "string") return new Tensor(type, Array(length).fill(""), dims);
  return new Tensor(type, Array.from({ length }, type.startsWith("float") ? Math.random : () => 1), dims);
}

function showSteps(name: string, steps: ProfileStep[]): void {
  const total = steps.reduce((sum, step) => sum + step.seconds, 0);
  const rows = steps.map((step) => {
    const line = row(
      step.operations,
      step.variants.join(", "),
      duration(step.seconds),
      make("progress", { value: step.seconds / total || 0 }),
    );
    line.cells[0].title = `${step.operations} → ${step.results}\nfrom ${step.nodes.join(", ")}`;
    return line;
  });
  find("#model tbody").replaceChildren(...rows);
  status.say(`${name}: ${steps.length} ${steps.length === 1 ? "step" : "steps"}, ${duration(total)} in all.`);
}

async function measure(): Promise<void> {
  const { name, model, externalData, sizes } = chosen;
  find("#model tbody").replaceChildren();
  status.say(`Compiling ${name}…`);
  const session = await InferenceSession.create(model, { ...chosenDevice(), externalData });
  try {
    showSteps(
      name,
      await session.profile(
        Object.fromEntries(session.inputMetadata.map((input) => [input.name, inputFor(input, sizes)])),
      ),
    );
  } finally {
    find("#sizes span").replaceChildren(...Array.from(sizes, ([label, field]) => make("label", {}, label, field)));
    await session.release();
  }
}

function choose(files: File[]): void {
  const model = files.find((file) => file.name.endsWith(".onnx")) ?? files[0];
  if (!model) return;
  const externalData = files.filter((file) => file !== model).map((data) => ({ path: data.name, data }));
  chosen = { name: model.name, model, externalData, sizes: new Map() };
  find("#sizes span").replaceChildren();
  status.attempt(measure);
}

export function startModelPanel(): void {
  const picker = find<HTMLInputElement>("#model-file");
  picker.onchange = () => {
    choose([...(picker.files ?? [])]);
    picker.value = "";
  };
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    choose([...(event.dataTransfer?.files ?? [])]);
  };
  find("#sizes").onsubmit = (event) => {
    event.preventDefault();
    status.attempt(measure);
  };
  find("#device").addEventListener("change", () => status.attempt(measure));
  status.attempt(measure);
}
