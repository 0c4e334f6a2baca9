// What the tests' scripts have at hand. Tensors cross from and to Python as base64.
export * as treadle from "/src/index.js";

import { InferenceSession, Tensor } from "/src/index.js";

export function decode({ type, dims, bytes, strings }) {
  if (strings) return new Tensor(type, strings, dims);
  const kind = new Tensor(type, type.endsWith("float16") ? new Uint16Array() : []).data.constructor;
  return new Tensor(type, new kind(Uint8Array.fromBase64(bytes).buffer), dims);
}

export function encode({ type, dims, data }) {
  return type === "string"
    ? { type, dims, strings: data }
    : { type, dims, bytes: new Uint8Array(data.buffer).toBase64() };
}

export function each(object, change) {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
}

export async function runModel(model, options, feeds) {
  const session = await InferenceSession.create(model, options);
  const results = [];
  for (const feed of feeds) results.push(each(await session.run(each(feed, decode)), encode));
  await session.release();
  return results;
}

export function failureOf(work) {
  return Promise.resolve()
    .then(work)
    .then(
      () => "nothing was thrown",
      (error) => `${error.name}: ${error.message}`,
    );
}

export function digits(count = 1) {
  return {
    images: new Tensor(
      Float32Array.from({ length: 64 * count }, (_, i) => (i % 8 === 4 ? 1 : 0)),
      [count, 1, 8, 8],
    ),
  };
}

export function answer({ probabilities: { data } }) {
  return data.indexOf(Math.max(...data));
}
