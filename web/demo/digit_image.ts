export type Stroke = [number, number][];

export const SIDE = 8;
/** The digits that the network learnt from are the ink in blocks of a 32 x 32 picture, which they fill from top to bottom. */
const BLOCK = 4;
const PEN = 5.5;
const WIDEST = 16;

export function trace(
  context: CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D,
  strokes: Stroke[],
  pen: number,
): void {
  Object.assign(context, { lineWidth: pen, lineCap: "round", lineJoin: "round", strokeStyle: "white" });
  context.beginPath();
  for (const stroke of strokes) {
    context.moveTo(stroke[0][0] + 0.01, stroke[0][1]);
    for (const point of stroke) context.lineTo(...point);
  }
  context.stroke();
}

/** The strokes as the network expects a digit, wherever and however large they were drawn. */
export function imageOf(strokes: Stroke[]): Float32Array {
  const [across, down] = [0, 1].map((axis) => {
    const places = strokes.flat().map((point) => point[axis]);
    const [least, most] = [Math.min(...places), Math.max(...places)];
    return { middle: (least + most) / 2, extent: Math.max(most - least, 1) };
  });
  const size = SIDE * BLOCK;
  const stretch = (size - PEN) / Math.max(down.extent, across.extent / 2);
  const squeeze = Math.min(stretch, WIDEST / across.extent);
  const fitted = strokes.map(
    (stroke): Stroke =>
      stroke.map(([x, y]) => [size / 2 + (x - across.middle) * squeeze, size / 2 + (y - down.middle) * stretch]),
  );
  const context = new OffscreenCanvas(size, size).getContext("2d", {
    willReadFrequently: true,
  }) as OffscreenCanvasRenderingContext2D;
  trace(context, fitted, PEN);

  const { data } = context.getImageData(0, 0, size, size);
  const image = new Float32Array(SIDE * SIDE);
  for (let pixel = 0; pixel < size * size; ++pixel)
    image[Math.floor(pixel / size / BLOCK) * SIDE + Math.floor((pixel % size) / BLOCK)] +=
      data[4 * pixel + 3] / 255 / BLOCK ** 2;
  return image;
}
