"""Drives the models that read or write tokens."""

from collections.abc import Callable, Iterator

import numpy as np

from tests.models.files import find
from tests.models.sessions import Open
from tests.support.models import Array

# "This is an example sentence" and "Each sentence is converted", the second padded.
SENTENCES = np.array([[101, 2023, 2003, 2019, 2742, 6251, 102], [101, 2169, 6251, 2003, 4991, 102, 0]])
# "The capital of France is"
GPT2_PROMPT = [464, 3139, 286, 4881, 318]
# Start of transcript, English, transcribe, no timestamps.
WHISPER_PROMPT = [50258, 50259, 50359, 50363]


def encoder_inputs(tokens: Array) -> dict[str, Array]:
    return {"input_ids": tokens, "attention_mask": (tokens > 0).astype(np.int64), "token_type_ids": 0 * tokens}


def minilm(name: str, open_model: Open) -> Iterator[Array]:
    run = open_model(name)
    yield from run(encoder_inputs(SENTENCES))
    yield from run(encoder_inputs(SENTENCES[1:, :6]))


def numbered(prefix: str, tensors: list[Array]) -> dict[str, Array]:
    return {f"{prefix}{index}": tensor for index, tensor in enumerate(tensors)}


def generate(
    step: Callable[[dict[str, Array]], list[Array]], prompt: list[int], layers: int, heads: int, count: int
) -> Iterator[Array]:
    """Greedy decoding from an empty cache. Gives each step's logits, then the tokens and the cache."""
    cache = [np.zeros((1, heads, 0, 64), np.float32)] * (2 * layers)
    tokens = list(prompt)
    for _ in range(count):
        logits, *cache = step({"tokens": np.array([tokens[cache[0].shape[2] :]]), **numbered("past", cache)})
        tokens.append(int(logits[0, -1].argmax()))
        yield logits
    yield from (np.array(tokens), *cache)


def gpt2(open_model: Open) -> Iterator[Array]:
    run = open_model("gpt2.onnx")

    def step(inputs: dict[str, Array]) -> list[Array]:
        return run(inputs | {"mask": np.ones((1, inputs["past0"].shape[2] + inputs["tokens"].size), np.int64)})

    return generate(step, GPT2_PROMPT, layers=12, heads=12, count=20)


def whisper(open_model: Open) -> Iterator[Array]:
    heard = numbered("heard", open_model("whisper_encoder.onnx")(dict(np.load(find("whisper_inputs.npz")))))
    decode = open_model("whisper_decoder.onnx")
    yield from heard.values()
    yield from generate(lambda inputs: decode(inputs | heard), WHISPER_PROMPT, layers=4, heads=6, count=11)
