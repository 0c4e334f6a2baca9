"""Prints a language model's perplexity on a text file, in each precision: python perplexity.py MODEL FILE"""

import math
import sys
from pathlib import Path
from typing import Any

import treadle

WINDOW = 512
MOST_WINDOWS = 8
FORMS: dict[str, dict[str, Any]] = {
    "float32": {"dtype": "float32"},
    "float16": {"dtype": "float16"},
    "bfloat16": {"dtype": "bfloat16"},
    "int8": {"dtype": "float32", "quantization": "int8"},
    "int4": {"dtype": "float32", "quantization": "int4"},
}


def mean_surprise(model: treadle.LanguageModel, tokens: list[int]) -> float:
    logits = model.logits(tokens[:-1])
    logits = logits - logits.max(axis=1, keepdims=True)
    following = treadle.take_along_axis(logits, [[token] for token in tokens[1:]], axis=1)
    return float((treadle.log(treadle.exp(logits).sum(axis=1, keepdims=True)) - following).mean())


def main(source: str, file: str) -> None:
    tokens = treadle.Tokenizer(source).encode(Path(file).read_text("utf-8"))
    windows = [tokens[start : start + WINDOW] for start in range(0, len(tokens) - WINDOW + 1, WINDOW)][:MOST_WINDOWS]
    if not windows:
        sys.exit(f"{file} must have at least {WINDOW} tokens")
    for name, options in FORMS.items():
        model = treadle.LanguageModel(source, context=WINDOW, batch=1, **options)
        print(f"{name}: {math.exp(sum(mean_surprise(model, window) for window in windows) / len(windows)):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
