"""Llama architectures with random bfloat16 weights, against transformers. Each entrant gives a prompt's last logits."""

import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch

import treadle
from bench.case import Case, Entrant, Perturbation, Race
from bench.timing import SAMPLES, replay_of_peer
from bench.trial import Measurement, check

SIZES = "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads".split()
ARCHITECTURES = {"SmolLM2-135M": (49152, 576, 1536, 30, 9, 3), "Llama-3.2-1B": (128256, 2048, 8192, 16, 32, 8)}
CACHE_TOKENS = 512
TIMED_TOKENS = 32
TOLERANCE = 6e-2


def round_to_bytes(weight: torch.Tensor) -> None:
    step = weight.abs().amax(1, keepdim=True) / 127
    weight.copy_((weight / step).round() * step)


def round_to_four_bits(weight: torch.Tensor) -> None:
    blocks = weight.view(-1, 64)
    lowest = blocks.amin(1, keepdim=True)
    step = (blocks.amax(1, keepdim=True) - lowest) / 15
    blocks.copy_(((blocks - lowest) / step).round() * step + lowest)


def median_microseconds(seconds: Callable[[], float]) -> float:
    return statistics.median(seconds() for _ in range(SAMPLES)) * 1e6


class Llama:
    def __init__(self, name: str, prompt_tokens: int, device: str) -> None:
        from transformers import LlamaConfig, LlamaForCausalLM

        sizes = dict(zip(SIZES, ARCHITECTURES[name], strict=True))
        with torch.device(device):
            model = LlamaForCausalLM(
                LlamaConfig(tie_word_embeddings=True, max_position_embeddings=4096, **sizes)
            ).eval()
            self.prompt = torch.randint(sizes["vocab_size"], (1, prompt_tokens))
        # Quantising the result loses next to nothing, so one reference serves both forms.
        for label, weight in model.named_parameters():
            if weight.ndim == 2:
                (round_to_bytes if re.search("embed|[qkv]_proj", label) else round_to_four_bits)(weight)
            weight.copy_(weight.bfloat16())
        self.expected = model(self.prompt, logits_to_keep=1).logits[0, -1]
        # Casting the whole model would round its rotary frequencies too.
        for weight in model.parameters():
            weight.data = weight.data.bfloat16()
        self.model = model
        self.folder = tempfile.TemporaryDirectory()
        model.save_pretrained(self.folder.name)
        Path(self.folder.name, "tokenizer.json").write_text(json.dumps({"model": {"vocab": {}, "merges": []}}))

    def load(
        self, device: treadle.Device, quantization: Literal["none", "int4"]
    ) -> tuple[treadle.LanguageModel, torch.Tensor]:
        model = treadle.LanguageModel(
            self.folder.name, device, quantization=quantization, cache_tokens=16384, prefix_cache=False
        )
        return model, torch.tensor(model.logits(self.prompt[0].tolist())[-1].numpy())

    def check_decoding(self, model: treadle.LanguageModel, requests: int) -> None:
        """A prompt's logits come from other kernels than are timed, so its last token is also taken as a step."""
        *start, last = self.prompt[0].tolist()
        generations = [
            model.start(start, max_tokens=4, ignore_eos=True, logit_bias={last: 100}, logprobs=64)
            for _ in range(requests)
        ]
        for generation in generations:
            likeliest = generation.wait().scores[1].likeliest
            logits = torch.tensor(list(likeliest.values())).to(self.expected) + self.expected.logsumexp(0)
            check(Measurement(), logits, self.expected[list(likeliest)], TOLERANCE)

    def our_decoding(
        self, device: treadle.Device, requests: int = 1, quantization: Literal["none", "int4"] = "none"
    ) -> Entrant:
        model, logits = self.load(device, quantization)
        self.check_decoding(model, requests)

        def seconds_a_token() -> float:
            generations = [model.start(self.prompt[0].tolist(), ignore_eos=True) for _ in range(requests)]
            # Past the prompts, and the steps that are recorded.
            for _ in range(4):
                generations[-1].next()
            start = time.perf_counter()
            for _ in range(TIMED_TOKENS):
                generations[-1].next()
            return (time.perf_counter() - start) / TIMED_TOKENS / requests

        seconds_a_token()
        return Entrant(logits, partial(median_microseconds, seconds_a_token))

    def our_prefill(self, device: treadle.Device) -> Entrant:
        (model, logits), prompt = self.load(device, "none"), self.prompt[0].tolist()

        def seconds() -> float:
            start = time.perf_counter()
            model.generate(prompt, max_tokens=1)
            return time.perf_counter() - start

        seconds()
        return Entrant(logits, partial(median_microseconds, seconds))

    def their_entrant(self, step: Callable[[torch.Tensor], Any], tokens: torch.Tensor, compiles: bool) -> Entrant:
        function = torch.compile(step, dynamic=False) if compiles else step
        logits = function(tokens)[0, -1].clone()
        return Entrant(
            logits, lambda: replay_of_peer(lambda x: function(x).argmax(-1), [[tokens]], False).microseconds_a_call()
        )

    def their_decoding(self, _: treadle.Device, compiles: bool = False) -> Entrant:
        from transformers import StaticCache

        cache = StaticCache(config=self.model.config, max_cache_len=CACHE_TOKENS)
        self.model(self.prompt[:, :-1], past_key_values=cache)
        position = torch.full_like(self.prompt[:, :1], self.prompt.shape[1] - 1)
        return self.their_entrant(
            lambda token: self.model(token, position_ids=position, past_key_values=cache).logits,
            self.prompt[:, -1:].clone(),
            compiles,
        )

    def their_prefill(self, _: treadle.Device, compiles: bool = False) -> Entrant:
        return self.their_entrant(
            lambda x: self.model(x, logits_to_keep=1, use_cache=False).logits, self.prompt, compiles
        )


def decoding(name: str, prompt_tokens: int, device: str) -> Race:
    llama = Llama(name, prompt_tokens, device)
    return Race(
        llama.expected,
        TOLERANCE,
        llama.our_decoding,
        {"PyTorch eager": llama.their_decoding},
        partial(llama.their_decoding, compiles=True),
        bytes=2 * llama.model.num_parameters(),
    )


def prefill(name: str, prompt_tokens: int, device: str) -> Race:
    llama = Llama(name, prompt_tokens, device)
    flops = 2 * llama.model.num_parameters(exclude_embeddings=True) * prompt_tokens
    return Race(
        llama.expected,
        TOLERANCE,
        llama.our_prefill,
        {"PyTorch eager": llama.their_prefill},
        partial(llama.their_prefill, compiles=True),
        flops=flops,
    )


def against_plain_decoding(name: str, prompt_tokens: int, device: str, **changes: Any) -> Race:
    llama = Llama(name, prompt_tokens, device)
    return Race(
        llama.expected,
        TOLERANCE,
        partial(llama.our_decoding, **changes),
        {"Treadle, one request in bf16": llama.our_decoding},
    )


def decode_cases(perturb: Perturbation) -> Iterator[Case]:
    for name in ARCHITECTURES:
        yield Case(name, partial(decoding, name, perturb(128)))


def serving_cases(perturb: Perturbation) -> Iterator[Case]:
    name, tokens, requests = "Llama-3.2-1B", perturb(2048), perturb(32)
    yield Case(f"{name} prompt of {tokens}", partial(prefill, name, tokens))
    yield Case(f"{name} int4", partial(against_plain_decoding, name, perturb(128), quantization="int4"))
    yield Case(f"{name} {requests} requests", partial(against_plain_decoding, name, perturb(128), requests=requests))
