"""Logits and greedy tokens, against those that transformers gave."""

import re

import numpy as np
import pytest

import treadle
from tests.llm import cases
from tests.support.models import IS_FULL_RUN, relative_error


def scored_logits(model):
    return model.logits(cases.PROMPT).numpy()[cases.SCORED_POSITIONS]


def skip_unless_quick(device, is_sampled):
    if device.info.is_software and not is_sampled and not IS_FULL_RUN:
        pytest.skip("not in this run's sample")


@pytest.mark.parametrize("family", cases.FAMILIES)
def test_families(device, small, expected, family):
    skip_unless_quick(device, family in ("llama", "qwen3_moe"))
    model = treadle.LanguageModel(small(family), device, dtype="float32")
    assert relative_error(scored_logits(model), expected[f"{family} logits"]) < 1e-5
    answer = model.generate(cases.PROMPT, max_tokens=cases.NEW_TOKENS, ignore_eos=True)
    assert answer.tokens == expected[f"{family} tokens"].tolist()


@pytest.mark.parametrize("kind", cases.SCALINGS)
@pytest.mark.parametrize("key", ["rope_parameters", "rope_scaling"])
def test_rope_scalings(cpu, small, expected, kind, key):
    scaling = cases.SCALINGS[kind] | (
        {"type": kind} if key == "rope_scaling" else {"rope_type": kind, "rope_theta": 500}
    )
    model = treadle.LanguageModel(small(**{"rope_parameters": None, "rope_theta": 500} | {key: scaling}), cpu)
    assert relative_error(scored_logits(model)[-1], expected[f"{kind} logits"]) < 1e-5


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("mixtral", {"without": ["rope_parameters", "rms_norm_eps"]}),
        ("llama", {"tie_word_embeddings": True}),
        ("llama", {"use_sliding_window": True, "sliding_window": 8}),
        ("mixtral", {"rope_scaling": {}, "rope_theta": 7}),
        ("qwen2", {"model_type": "mistral", "use_sliding_window": None}),
    ],
    ids=["the family's defaults", "a head of its own", "a stray window", "an empty scaling", "Mistral's layer types"],
)
def test_other_spellings_of_a_configuration(cpu, small, expected, family, changes):
    model = treadle.LanguageModel(small(family, **changes), cpu)
    assert relative_error(scored_logits(model), expected[f"{family} logits"]) < 1e-5


@pytest.mark.parametrize(("kind", "factor"), [("yarn", 16), ("linear", 4)])
def test_a_scaling_stretches_the_context(cpu, small, expected, kind, factor):
    scaling = {"rope_type": kind, "rope_theta": 500, "factor": factor}
    lengths = {"max_position_embeddings": 48, "original_max_position_embeddings": 64}
    model = treadle.LanguageModel(small(rope_parameters=scaling, **lengths), cpu, context=64 * factor)
    assert relative_error(scored_logits(model)[-1], expected[f"{kind} logits"]) < 1e-5


def test_the_model_s_own_longest_answer(cpu, small, expected, capfd):
    model = treadle.LanguageModel(small(generation={"max_new_tokens": 5, "suppress_tokens": [1]}), cpu)
    assert "suppress_tokens" in capfd.readouterr().err
    for asked, length in (None, 5), (9, 9):
        assert model.generate(cases.PROMPT, max_tokens=asked).tokens == expected["llama tokens"][:length].tolist()
    model = treadle.LanguageModel(small(generation={"max_length": len(cases.PROMPT) + 3}), cpu)
    assert len(model.generate(cases.PROMPT).tokens) == 3


@pytest.mark.parametrize("family", ["llama", "mistral", "mixtral"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-2), ("bfloat16", 8e-2)])
def test_half_precision(device, small, expected, family, dtype, tolerance):
    skip_unless_quick(device, (family, dtype) == ("llama", "float16"))
    model = treadle.LanguageModel(small(family), device, dtype=dtype, prefill_chunk=69)
    errors = map(relative_error, scored_logits(model), expected[f"{family} logits"])
    # Rounding may send a token to another expert.
    assert (np.median if family == "mixtral" else np.max)(list(errors)) < tolerance


def rounded(matrix, quantization):
    """Also how near each row comes to a tie, in steps."""
    margins = []

    def nearest(steps):
        margins.append(np.abs(steps % 1 - 0.5).min(axis=1))
        return np.round(steps)

    def four_bits(block):
        lowest, step = block.min(axis=1, keepdims=True), np.ptp(block, axis=1, keepdims=True) / 15
        return nearest((block - lowest) / step) * step + lowest

    if quantization == "int8":
        scale = np.abs(matrix).max(axis=1, keepdims=True) / 127
        result = nearest(matrix / scale) * scale
    else:
        result = np.hstack([four_bits(block) for block in np.split(matrix, range(64, matrix.shape[1], 64), axis=1)])
    return result.astype("f4"), np.min(margins, axis=0)


def quantization_of(name, wanted):
    if re.search(r"(lm_head|[qkv]_proj)\.weight", name):
        return "int8"
    return wanted if re.search(r"(proj|w\d)\.weight", name) else None


@pytest.mark.parametrize("family", ["llama", "mixtral", "qwen3_moe"])
@pytest.mark.parametrize("quantization", ["int8", "int4"])
def test_quantising_is_rounding_the_weights(device, cpu, small, family, quantization):
    from safetensors.numpy import load_file, save_file

    skip_unless_quick(device, (family, quantization) == ("llama", "int4"))
    folders, rng = [small(family, tie_word_embeddings=False) for _ in range(2)], np.random.default_rng(0)
    weights = {name: x.astype("f4") for name, x in load_file(folders[0] / "model.safetensors").items()}
    weights.setdefault("lm_head.weight", weights["model.embed_tokens.weight"].copy())
    matrices = {}
    for name, matrix in weights.items():
        while kind := quantization_of(name, quantization):
            matrices[name], margins = rounded(matrix, kind)
            if not (ties := margins < 1e-4).any():
                break
            matrix[ties] += rng.normal(0, 0.01, matrix[ties].shape)
    save_file(weights, folders[0] / "model.safetensors")
    save_file(weights | matrices, folders[1] / "model.safetensors")
    model = treadle.LanguageModel(folders[0], device, quantization=quantization, prefill_chunk=69)
    assert relative_error(scored_logits(model), scored_logits(treadle.LanguageModel(folders[1], cpu))) < 1e-4


@pytest.mark.parametrize(("family", "quantization"), [("qwen2", "none"), ("gpt2", "int8"), ("qwen3_moe", "int4")])
def test_a_gpus_decoding_kernels_pass_the_checking_mode(cpu, small, family, quantization):
    folder = small(family)
    checked, plain = (
        treadle.LanguageModel(folder, device, dtype="float32", quantization=quantization, prefill_chunk=34)
        for device in ("cpu,check", cpu)
    )
    assert relative_error(*(model.logits(cases.PROMPT[:35]).numpy()[-1] for model in (checked, plain))) < 1e-5


def test_plans_share_their_packed_weights(small):
    device = treadle.Device("cpu,check")
    model = treadle.LanguageModel(small(), device, dtype="float32", quantization="int4", batch=2)
    before = device.statistics().bytes_in_use
    model.prepare()
    assert device.statistics().bytes_in_use == before


@pytest.mark.parametrize("value", [0, 0.3])
def test_a_matrix_of_one_value_survives_quantising(cpu, small, value):
    from safetensors.numpy import load_file, save_file

    folder = small()
    weights = load_file(folder / "model.safetensors")
    level = {name: np.full_like(x, value) for name, x in weights.items() if quantization_of(name, "int4") == "int4"}
    save_file(weights | level, folder / "model.safetensors")
    logits = [scored_logits(treadle.LanguageModel(folder, cpu, quantization=kind)) for kind in ("int4", "int8")]
    assert relative_error(*logits) < 1e-4


@pytest.mark.parametrize("name", cases.TRAINED)
def test_trained_models(device, trained, expected, name):
    skip_unless_quick(device, False)
    model, prompt = (
        treadle.LanguageModel(trained(name), device, dtype="float32", context=256, batch=1),
        cases.TRAINED[name][1],
    )
    logits = model.logits(prompt).numpy()[:, :: cases.EVERY_NTH_LOGIT]
    assert relative_error(logits, expected[f"trained {name} logits"]) < 1e-5
    answer = model.generate(prompt, max_tokens=64, ignore_eos=True)
    assert answer.tokens == expected[f"trained {name} tokens"].tolist()
    assert answer.text == model.tokenizer.decode(answer.tokens)
