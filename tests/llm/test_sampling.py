from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

import treadle
from tests.llm import cases

PROMPT = cases.PROMPT[:2]


def probabilities(logits, temperature=1, top_k=None, top_p=1, min_p=0):
    order = np.argsort(-logits)[:top_k]
    kept = special.softmax(logits[order] / temperature)
    kept *= (np.cumsum(kept) - kept < top_p) & (kept >= min_p * kept[0])
    return np.bincount(order, kept / kept.sum(), len(logits))


def assert_follows(model, wanted, **options):
    draws = 256 if model.device.info.is_software else 3000
    generations = [model.start(PROMPT, max_tokens=1, seed=seed, **options) for seed in range(draws)]
    counts = np.bincount([generation.wait().tokens[0] for generation in generations], minlength=len(wanted))
    assert not counts[wanted == 0].any()
    common = wanted * draws >= 5
    observed, means = ([*x[common], x[~common].sum() + 1e-9] for x in (counts, wanted * draws))
    assert common.sum() > 2 and stats.chisquare(observed, means).pvalue > 1e-4


def test_draws_follow_the_filtered_distribution(device, small, expected):
    model = treadle.LanguageModel(small(), device, dtype="float32")
    for options in {}, {"top_k": 7}, {"top_p": 0.5}, {"min_p": 0.2}, {"top_k": 30, "top_p": 0.8, "min_p": 0.05}:
        options["temperature"] = 0.8
        assert_follows(model, probabilities(expected["llama logits"][1].astype("f8"), **options), **options)


def test_the_models_own_settings_are_the_default(cpu, small, expected):
    settings = {"temperature": 0.7, "top_k": 9}
    model = treadle.LanguageModel(small(generation=settings | {"do_sample": True}), cpu)
    assert_follows(model, probabilities(expected["llama logits"][1].astype("f8"), **settings))
    for greedy in {"temperature": 0}, {"top_k": 1}, {"top_p": 0}, {"min_p": 1}, {"temperature": 1e-30}:
        assert model.generate(cases.PROMPT, max_tokens=9, **greedy).tokens == expected["llama tokens"][:9].tolist()


def test_seeds(cpu, small):
    model = treadle.LanguageModel(small(), cpu)
    texts = [
        model.generate(PROMPT, max_tokens=20, temperature=1, seed=seed, ignore_eos=True).text
        for seed in (1, 1, 2, None, None)
    ]
    assert texts[0] == texts[1] and len(set(texts)) == 4


def test_a_batch_of_mixed_settings_gives_each_its_own(fast_device, small):
    model = treadle.LanguageModel(small(), fast_device, dtype="float32")
    kinds = [{}, {"temperature": 1, "logprobs": 2}, {"presence_penalty": 2, "logprobs": 9}, {"logit_bias": {7: 9}}]
    requests = [kinds[i % 4] | {"prompt": [i, 3], "seed": i, "max_tokens": 6} for i in range(28)]
    generations = [model.start(**request) for request in requests]
    for together, request in zip([generation.wait() for generation in generations], requests, strict=True):
        alone = model.generate(**request)
        assert together.tokens == alone.tokens
        assert [score.likeliest for score in together.scores] == [
            pytest.approx(score.likeliest, abs=1e-4) for score in alone.scores
        ]


def test_penalties_and_log_probabilities(device, small, expected):
    model = treadle.LanguageModel(small(), device, dtype="float32")
    options = {"max_tokens": cases.NEW_TOKENS, "ignore_eos": True}
    assert (
        model.generate(cases.PROMPT, repetition_penalty=1.7, **options).tokens == expected["penalised tokens"].tolist()
    )

    bias = {3: 9, 4: 8.5, int(expected["llama tokens"][0]): -100}
    answer = model.generate(
        cases.PROMPT, presence_penalty=1.5, frequency_penalty=0.7, logit_bias=bias, logprobs=3, **options
    )
    rows = model.logits(cases.PROMPT + answer.tokens).numpy()[len(cases.PROMPT) - 1 : -1]
    for step, (logits, token, score) in enumerate(zip(rows, answer.tokens, answer.scores, strict=True)):
        logprobs = special.log_softmax(logits)
        assert score.logprob == pytest.approx(logprobs[token], abs=1e-4)
        assert score.likeliest == pytest.approx({int(i): logprobs[i] for i in np.argsort(-logits)[:3]}, abs=1e-4)
        logprobs[list(bias)] += list(bias.values())
        for earlier, count in Counter(answer.tokens[:step]).items():
            logprobs[earlier] -= 1.5 + 0.7 * count
        assert token == logprobs.argmax()


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("", {}, "no tokens"),
        ([264], {}, "token 264"),
        ([1] * 1024, {}, "context holds 1024 tokens, but the prompt has 1024"),
        ("a", {"max_tokens": 2**63 - 1}, "the answer may have"),
        ("a", {"max_tokens": 0}, "max_tokens"),
        ("a", {"temperature": float("nan")}, "temperature"),
        ("a", {"top_p": 1.5}, "top_p"),
        ("a", {"top_k": -2}, "top_k"),
        ("a", {"logprobs": 65}, "logprobs"),
        ("a", {"logit_bias": {-1: 1}}, "logit_bias"),
        ("a", {"stop": ""}, "stop string"),
        ([{"role": "user"}], {}, "a role and a content"),
    ],
)
def test_wrong_arguments_are_named(cpu, small, prompt, options, message):
    with pytest.raises(treadle.InvalidArgument, match=message):
        treadle.LanguageModel(small(), cpu).start(prompt, **options)
