"""However a generation is scheduled, it writes the text of a plain run."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import treadle
from tests.llm import cases
from tests.support.models import relative_error

LONG = {"max_tokens": 50, "ignore_eos": True}
RANDOM = LONG | {"temperature": 0.9, "top_p": 0.95, "frequency_penalty": 0.3}


@pytest.fixture(scope="module")
def prompts():
    rng = random.Random(0)
    tails = [rng.choices(range(256), k=length) for length in (1, 2, 5, 31, 32, 33, 64, 90)]
    return [*tails, *(cases.PROMPT + tail for tail in tails), [7, 8, 9] * 12]


@pytest.fixture(scope="module")
def plain(small, prompts):
    model = treadle.LanguageModel(small(), "cpu", batch=1, prefix_cache=False)
    return [model.generate(prompt, **options).tokens for prompt, options in requests(prompts)]


def requests(prompts):
    return [(prompt, RANDOM | {"seed": i} if i % 3 == 2 else LONG) for i, prompt in enumerate(prompts)]


def run_together(model, prompts):
    generations = [model.start(prompt, **options) for prompt, options in requests(prompts)]
    answers = [generation.wait().tokens for generation in generations]
    assert model.statistics().pages_in_use == 0
    return answers


def test_batches(device, small, prompts, plain):
    count = 4 if device.info.is_software else len(prompts)
    model = treadle.LanguageModel(small(), device, dtype="float32", batch=6, prefill_chunk=40)
    assert run_together(model, prompts[:count]) == plain[:count]


def test_shared_prefixes(fast_device, small, prompts, plain):
    model = treadle.LanguageModel(small(), fast_device, dtype="float32")
    answers = [model.generate(prompt, **options) for prompt, options in requests(prompts)]
    assert [answer.tokens for answer in answers] == plain
    assert [answer.cached_tokens for answer in answers] == [0] * 9 + [64] * 7 + [0]
    assert run_together(model, prompts) == plain
    # The same tokens after another beginning have other keys.
    assert model.generate(prompts[4] + cases.PROMPT[32:], max_tokens=1).cached_tokens == 32


def test_a_full_cache_evicts_and_preempts(fast_device, small, prompts, plain):
    model = treadle.LanguageModel(small(), fast_device, dtype="float32", cache_tokens=224)
    assert run_together(model, prompts) == plain
    assert model.statistics().preemptions > 0


@pytest.mark.parametrize("draft", ["itself", "another", "look-up"])
@pytest.mark.parametrize("cache_tokens", [224, None])
def test_speculation(fast_device, small, prompts, plain, draft, cache_tokens):
    guessing = (
        {"prompt_lookup": True}
        if draft == "look-up"
        else {"draft_model": small("llama" if draft == "itself" else "qwen3")}
    )
    model = treadle.LanguageModel(small(), fast_device, dtype="float32", cache_tokens=cache_tokens, **guessing)
    assert run_together(model, prompts) == plain
    assert model.statistics().guessed_tokens > model.statistics().accepted_guesses


def test_good_guesses_are_all_taken(cpu, small):
    model = treadle.LanguageModel(small(), cpu, draft_model=small())
    model.generate(cases.PROMPT, max_tokens=51, ignore_eos=True)
    assert model.statistics().guessed_tokens == model.statistics().accepted_guesses == 40
    model = treadle.LanguageModel(small(), cpu, prompt_lookup=True)
    assert model.generate([5] * 9, max_tokens=21, logit_bias={5: 100}).tokens == [5] * 21
    assert model.statistics().accepted_guesses == 16


def test_decoding_steps_are_replayed(fast_device, small):
    model = treadle.LanguageModel(small(), fast_device)
    model.generate(cases.PROMPT, **LONG)
    before = fast_device.statistics().replays
    model.generate(cases.PROMPT, **LONG)
    assert fast_device.statistics().replays - before >= 45


def test_many_threads(cpu, small, prompts, plain):
    model = treadle.LanguageModel(small(), cpu, batch=5)
    with ThreadPoolExecutor(len(prompts)) as pool:
        assert list(pool.map(lambda each: model.generate(each[0], **each[1]).tokens, requests(prompts))) == plain


@pytest.mark.parametrize("length", [500, 2040])
def test_a_long_context_crosses_to_a_wider_table(fast_device, small, length):
    model = treadle.LanguageModel(small(max_position_embeddings=4096), fast_device, dtype="float32")
    prompt = (cases.PROMPT * 30)[:length]
    tokens = model.generate(prompt, max_tokens=30, ignore_eos=True).tokens
    assert model.logits(prompt + tokens).numpy()[length - 1 : -1].argmax(axis=1).tolist() == tokens


@pytest.mark.parametrize("family", ["llama", "mistral"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float16", 1e-2)])
def test_a_long_chunk_is_like_short_ones(fast_device, small, family, dtype, tolerance):
    prompt = (cases.PROMPT * 10)[:660]
    logits = treadle.LanguageModel(small(family), fast_device, dtype=dtype, prefill_chunk=600).logits(prompt).numpy()
    wanted = treadle.LanguageModel(small(family), "cpu", prefill_chunk=100).logits(prompt).numpy()
    assert max(relative_error(logits[part], wanted[part]) for part in (slice(600), slice(600, None))) < tolerance


def test_dropping_or_cancelling_gives_the_pages_back(cpu, small):
    model = treadle.LanguageModel(small(), cpu)
    kept, dropped = (model.start(cases.PROMPT, ignore_eos=True) for _ in range(2))
    assert kept.next().tokens and model.statistics().running == 2
    del dropped
    assert model.statistics().running == 1
    kept.cancel()
    assert kept.wait().finish_reason == "cancelled"
    assert model.statistics().pages_in_use == 0


def test_endings(cpu, small, expected):
    tokens = expected["llama tokens"].tolist()
    model = treadle.LanguageModel(small(generation={"eos_token_id": [263, tokens[5]]}), cpu, context=100)
    answer = model.generate(cases.PROMPT)
    assert (answer.tokens, answer.finish_reason) == (tokens[: tokens.index(tokens[5]) + 1], "stop")
    assert answer.text == model.tokenizer.decode(answer.tokens[:-1])
    answer = model.generate(cases.PROMPT, ignore_eos=True)
    assert (answer.tokens, answer.finish_reason) == (tokens, "length")


def test_pieces_are_whole_characters_and_hide_stop_strings(cpu, small):
    model = treadle.LanguageModel(small(), cpu)
    likely = dict.fromkeys(model.tokenizer.encode("éabc€"), 100)
    options = {"max_tokens": 400, "temperature": 20, "top_k": len(likely), "logit_bias": likely, "seed": 1}
    whole = model.generate("a", **options)
    assert "é" in whole.text and whole.text == b"".join(map(model.tokenizer.bytes_of, whole.tokens)).decode(
        errors="replace"
    )
    for stops in [], [whole.text[200:204]], ["never", "éz", "é"]:
        pieces = list(model.start("a", stop=stops, **options))
        end = min((whole.text.index(stop) for stop in stops if stop in whole.text), default=None)
        assert "".join(piece.text for piece in pieces) == whole.text[:end]
        assert [piece.finish_reason for piece in pieces[-2:]] == [None, "stop" if stops else "length"]


@pytest.mark.parametrize("number", range(len(cases.BEAM_SEARCHES)))
def test_beam_search(cpu, small, expected, number):
    model = treadle.LanguageModel(small(generation={"eos_token_id": cases.BEAM_ENDS}), cpu)
    beams = model.beam_search(cases.PROMPT, max_tokens=8, **cases.BEAM_SEARCHES[number])
    np.testing.assert_allclose([beam.score for beam in beams], expected[f"beam {number} scores"], rtol=1e-4)
    for beam, tokens in zip(beams, expected[f"beam {number} tokens"].tolist(), strict=True):
        assert beam.completion.tokens == tokens[: len(beam.completion.tokens)]
