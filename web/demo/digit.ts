import { InferenceSession, Tensor } from "../src/index.js";
import { imageOf, SIDE, type Stroke, trace } from "./digit_image.js";
import { chosenDevice, duration, find, make, Status } from "./page.js";

export const DIGIT_MODEL = "digits.onnx";

const status = new Status("#digit .status");
const pad = find<HTMLCanvasElement>("#pad");
const bars = Array.from({ length: 10 }, () => make("progress", { value: 0 }));
let strokes: Stroke[] = [];
let session: InferenceSession | undefined;
let isStale = false;

function contextOf(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  return canvas.getContext("2d") as CanvasRenderingContext2D;
}

function show(image: Float32Array, chances: readonly number[]): void {
  const picture = new ImageData(SIDE, SIDE);
  for (const [pixel, ink] of image.entries()) picture.data.set([255, 255, 255, 255 * ink], 4 * pixel);
  contextOf(find("#seen")).putImageData(picture, 0, 0);
  for (const [digit, bar] of bars.entries()) bar.value = chances[digit] ?? 0;
  find("#answer").textContent = chances.length ? String(chances.indexOf(Math.max(...chances))) : "?";
}

function closeSession(): void {
  session?.release();
  session = undefined;
}

async function classify(): Promise<void> {
  isStale = false;
  const drawn = strokes;
  const image = drawn.length ? imageOf(drawn) : new Float32Array(SIDE * SIDE);
  try {
    session ??= await InferenceSession.create(DIGIT_MODEL, chosenDevice());
    const start = performance.now();
    const { probabilities } = await session.run({ images: new Tensor(image, [1, 1, SIDE, SIDE]) });
    const time = duration((performance.now() - start) / 1e3);
    show(image, drawn.length ? Array.from(probabilities.data as Float32Array) : []);
    status.say(drawn.length ? `Read in ${time} on ${session.device.product}.` : "Use the mouse, a pen or a finger.");
  } catch (error) {
    closeSession();
    throw error;
  }
}

/** However fast the pen moves, at most one reading waits. */
function update(): void {
  contextOf(pad).reset();
  trace(contextOf(pad), strokes, 18);
  if (!isStale) status.attempt(classify);
  isStale = true;
}

export function startDigitPanel(): void {
  find("#chances").append(...bars.map((bar, digit) => make("label", {}, String(digit), bar)));
  pad.onpointerdown = (event) => {
    pad.setPointerCapture(event.pointerId);
    strokes.push([[event.offsetX, event.offsetY]]);
    update();
  };
  pad.onpointermove = (event) => {
    if (!pad.hasPointerCapture(event.pointerId)) return;
    strokes.at(-1)?.push([event.offsetX, event.offsetY]);
    update();
  };
  find("#clear").onclick = () => {
    strokes = [];
    update();
  };
  find("#device").addEventListener("change", () => status.attempt(async () => closeSession()).then(update));
  update();
}
