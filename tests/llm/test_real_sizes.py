"""GPT-2's and SmolLM2-135M's architectures with seeded weights, which need PyTorch but no download."""

import gc
from functools import cache

import pytest

import treadle
from tests.llm import cases
from tests.llm.vocabularies import byte_tokenizer
from tests.support.models import relative_error

torch = pytest.importorskip("torch")

ARCHITECTURES = {
    "gpt2": {"model_type": "gpt2"},
    "smollm2": {"model_type": "llama", "vocab_size": 49152, "hidden_size": 576, "intermediate_size": 1536}
    | {"num_hidden_layers": 30, "num_attention_heads": 9, "num_key_value_heads": 3, "rope_theta": 1e5}
    | {"max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "tie_word_embeddings": True},
}


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    """A model's folder, and transformers' float32 logits and greedy tokens for it."""
    from transformers import AutoConfig, AutoModelForCausalLM

    from tests.llm import record

    @cache
    @torch.no_grad()
    def make(name):
        torch.manual_seed(0)
        folder = tmp_path_factory.mktemp(name)
        # With the usual range, a model repeats one token.
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(initializer_range=0.04, **ARCHITECTURES[name]))
        for vector in (weight for weight in model.parameters() if weight.ndim == 1):
            vector.add_(torch.randn_like(vector) * 0.05)
        model.to(torch.bfloat16).save_pretrained(folder)
        byte_tokenizer().save(str(folder / "tokenizer.json"))
        model = record.load(folder)
        return folder, record.logits(model, cases.PROMPT).numpy(), record.greedy(model, cases.PROMPT, 64).tolist()

    return make


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_logits_and_greedy_tokens(fast_device, seeded, name):
    folder, logits, tokens = seeded(name)
    assert len(set(tokens)) > 8
    model = treadle.LanguageModel(folder, fast_device, dtype="float32", context=256, batch=1, prefill_chunk=69)
    ours = model.logits(cases.PROMPT).numpy()
    assert relative_error(ours, logits) < 1e-5 and relative_error(ours[-1], logits[-1]) < 1e-5
    assert model.generate(cases.PROMPT, max_tokens=64, ignore_eos=True).tokens == tokens


@pytest.mark.parametrize("temperature", [0, 1])
def test_the_device_holds_little_but_the_weights_and_the_cache(cuda, seeded, temperature):
    def held():
        return cuda.statistics().bytes_in_use + cuda.statistics().bytes_cached

    folder = seeded("smollm2")[0]
    gc.collect()
    cuda.release_memory()
    before = held()
    model = treadle.LanguageModel(folder, cuda, cache_tokens=8192)
    generations = [
        model.start([length] * length, max_tokens=length % 64 + 8, ignore_eos=True, temperature=temperature)
        for length in [2048, *range(1, 64)]
    ]
    most = 0
    for generation in generations:
        for _ in generation:
            most = max(most, held() - before)
    needed = (folder / "model.safetensors").stat().st_size + model.statistics().cache_bytes
    assert needed < most < 1.15 * needed
