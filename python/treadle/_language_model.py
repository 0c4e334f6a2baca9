import math
import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypedDict, Unpack, cast

import numpy as np
from numpy.typing import DTypeLike

from treadle import _arrays, _native
from treadle._array.arguments import choice
from treadle._device import Device
from treadle._fork import claim_process
from treadle._tensor import Tensor
from treadle._tokenizer import Chat, Source, Tokenizer, token_list

Prompt = str | Chat | Sequence[int]
"""A text to continue, a chat to answer, or tokens."""
FinishReason = Literal["stop", "length", "cancelled"]
FINISH_REASONS: tuple[FinishReason | None, ...] = (None, "stop", "length", "cancelled")


class GenerationOptions(TypedDict, total=False):
    """What is left out, or None, follows the model's generation_config.json."""

    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    presence_penalty: float
    frequency_penalty: float
    logit_bias: Mapping[int, float]
    seed: int | None
    stop: str | Sequence[str]
    ignore_eos: bool
    logprobs: int | None
    """Gives the log-probability of each token, and of so many of the likeliest."""


@dataclass(frozen=True)
class TokenScore:
    logprob: float
    likeliest: dict[int, float]


@dataclass(frozen=True)
class Completion:
    """An answer, or a piece of one."""

    text: str
    tokens: list[int]
    scores: list[TokenScore]
    finish_reason: FinishReason | None
    cached_tokens: int
    """Of the prompt, which did not have to be computed."""


@dataclass(frozen=True)
class Beam:
    completion: Completion
    score: float


@dataclass(frozen=True)
class LanguageModelStatistics:
    running: int
    waiting: int
    cache_bytes: int
    pages: int
    pages_in_use: int
    prompt_tokens: int
    cached_tokens: int
    generated_tokens: int
    guessed_tokens: int
    accepted_guesses: int
    preemptions: int


def completion_from(row: "_native.CompletionRow") -> Completion:
    text, tokens, scores, finish, cached = row
    return Completion(text, tokens, [TokenScore(*score) for score in scores], FINISH_REASONS[finish], cached)


class Generation:
    """An answer that is being written; iterate over it for the pieces.

    It advances while any thread waits for any generation of its model, and is cancelled when it is dropped.
    """

    def __init__(self, handle: _native.Generation) -> None:
        self._handle = handle

    def __iter__(self) -> Iterator[Completion]:
        while (piece := self.next()).finish_reason is None:
            yield piece
        yield piece

    def next(self, seconds: float = math.inf) -> Completion:
        """What has come since the last call. It waits for a token or the end, but after `seconds` it may be empty."""
        return completion_from(self._handle.next(seconds))

    def wait(self) -> Completion:
        """All the rest."""
        return completion_from(self._handle.wait())

    def cancel(self) -> None:
        self._handle.cancel()


class LanguageModel:
    """A Hugging Face language model, from a folder or from the Hub as `OWNER/NAME`.

    Any thread may use it, and generations that are under way together are batched. A size that is None is chosen to
    suit the model and the device.
    """

    def __init__(
        self,
        source: Source,
        device: str | Device | None = None,
        *,
        dtype: DTypeLike | None = None,
        quantization: Literal["none", "int8", "int4"] = "none",
        context: int | None = None,
        cache_tokens: int | None = None,
        batch: int = 64,
        prefill_chunk: int | None = None,
        prefix_cache: bool = True,
        draft_model: Source | None = None,
        prompt_lookup: bool = False,
        guesses: int = 4,
        tensor_parallel: bool = False,
    ) -> None:
        claim_process()
        self.device = Device(device)
        options = _native.LanguageModelOptions(
            self.device._handle,
            None if dtype is None else _arrays.type_name(np.dtype(dtype)),
            choice("quantization", quantization, ("none", "int8", "int4")),
            os.fsencode(draft_model or ""),
        )
        options.context, options.cache_tokens = context or 0, cache_tokens or 0
        options.batch, options.prefill_chunk, options.shares_prefixes = batch, prefill_chunk or 0, prefix_cache
        options.prompt_lookup, options.guesses, options.tensor_parallel = prompt_lookup, guesses, tensor_parallel
        self._handle = _native.LanguageModel.load(os.fsencode(source), options)
        self.tokenizer = Tokenizer(self._handle.tokenizer())
        self.dtype = np.dtype(self._handle.options().dtype)
        self.context = self._handle.options().context

    def _tokens(self, prompt: Prompt) -> list[int]:
        if isinstance(prompt, str):
            return self.tokenizer.encode(prompt)
        if len(prompt) and isinstance(prompt[0], Mapping):
            return self.tokenizer.encode_chat(cast(Chat, prompt))
        return token_list(cast(Sequence[int], prompt))

    def start(self, prompt: Prompt, **options: Unpack[GenerationOptions]) -> Generation:
        """Checks its arguments and returns at once."""
        native = _native.GenerationOptions()
        for name, value in options.items():
            if name not in GenerationOptions.__annotations__:
                raise TypeError(f"there is no generation option {name}")
            if value is not None:
                setattr(native, name, [value] if name == "stop" and isinstance(value, str) else value)
        return Generation(self._handle.start(self._tokens(prompt), native))

    def generate(self, prompt: Prompt, **options: Unpack[GenerationOptions]) -> Completion:
        generation = self.start(prompt, **options)
        try:
            return generation.wait()
        finally:
            generation.cancel()

    def beam_search(
        self, prompt: Prompt, beams: int = 4, *, max_tokens: int | None = None, length_penalty: float = 1
    ) -> list[Beam]:
        """The best first."""
        rows = self._handle.beam_search(self._tokens(prompt), beams, max_tokens, length_penalty)
        return [Beam(completion_from(row), score) for row, score in rows]

    def logits(self, prompt: Prompt) -> Tensor:
        """Float32 [token, vocabulary], on the device: for each token, the logits of the next."""
        return Tensor(self._handle.logits(self._tokens(prompt)))

    def prepare(self, tokens: int = 512) -> None:
        """Compiles for decoding any batch, and for one prompt at a time, in contexts up to `tokens`."""
        self._handle.prepare(tokens)

    def statistics(self) -> LanguageModelStatistics:
        return LanguageModelStatistics(*self._handle.statistics())


class Server:
    """Serves a model over OpenAI's HTTP interface, on threads of its own, until it is closed. Port 0 is any port."""

    def __init__(
        self,
        model: LanguageModel,
        host: str = "127.0.0.1",
        port: int = 8000,
        *,
        name: str = "model",
        api_key: str | None = None,
        queue: int = 64,
    ) -> None:
        handle = _native.Server(model._handle, host, port, name, api_key or "", queue)
        self._close = weakref.finalize(self, handle.close)
        self.port = handle.port

    def close(self) -> None:
        """Refuses new requests, and waits until those that it took are answered."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
