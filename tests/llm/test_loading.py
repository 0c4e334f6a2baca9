import json
import subprocess

import pytest
from safetensors.numpy import load_file, save_file

import treadle
from tests.llm import cases


@pytest.fixture
def sharded(small):
    folder = small()
    weights = load_file(folder / "model.safetensors")
    shard_of = {name: f"model-{i % 3}.safetensors" for i, name in enumerate(weights)}
    for shard in set(shard_of.values()):
        save_file({name: weights[name] for name in weights if shard_of[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    (folder / "model.safetensors").unlink()
    return folder


def test_shards(cpu, sharded, expected):
    assert (
        treadle.LanguageModel(sharded, cpu).generate(cases.PROMPT, max_tokens=5).tokens
        == expected["llama tokens"][:5].tolist()
    )


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("model-1.safetensors", None, "model-1.safetensors is missing"),
        ("model-1.safetensors", lambda data: data[:-9], "model-1.safetensors: .*cut short"),
        ("model-1.safetensors", lambda data: data[:5], "model-1.safetensors: .*no safetensors file"),
        ("model-1.safetensors", lambda data: data.replace(b"BF16", b"BF17"), "model-1.safetensors: .*BF17"),
        ("model-1.safetensors", lambda data: data.replace(b".weight", b".height"), "model-1.safetensors lacks"),
        ("model-1.safetensors", lambda data: b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        ("model.safetensors.index.json", None, "neither model.safetensors nor"),
        ("model.safetensors.index.json", lambda data: data.replace(b'"model-1', b'"../model-1'), "index.json: .*shard"),
        ("config.json", None, "config.json is missing"),
        ("config.json", lambda data: data[:40], "config.json: line 1"),
        ("tokenizer.json", None, "tokenizer.json is missing"),
        ("tokenizer.json", lambda data: data.replace(b'"merges": []', b'"merges": ["a b"]'), "tokenizer.json: .*'ab'"),
        ("generation_config.json", lambda data: b'{"eos_token_id": "x"}', "generation_config.json: eos_token_id"),
    ],
)
def test_a_missing_or_damaged_file_is_named(cpu, sharded, file, damage, message):
    if damage:
        (sharded / file).write_bytes(damage((sharded / file).read_bytes()))
    else:
        (sharded / file).unlink()
    with pytest.raises(treadle.FileError, match=message):
        treadle.LanguageModel(sharded, cpu)


@pytest.mark.parametrize(
    ("config", "error", "message"),
    [
        ({"model_type": "mamba"}, treadle.Unsupported, "architecture 'mamba' is not supported; gpt2, llama"),
        ({"rope_parameters": {"rope_type": "longrope"}}, treadle.Unsupported, "longrope"),
        ({"quantization_config": {"bits": 4}}, treadle.Unsupported, "already quantised"),
        ({"num_hidden_layers": 3}, treadle.FileError, "lacks the weight layers.2"),
        ({"intermediate_size": 70}, treadle.FileError, r"gate_proj.weight must hold floats of shape \[70, 32\]"),
        ({"num_key_value_heads": 0}, treadle.FileError, "num_key_value_heads must be from 1"),
    ],
)
def test_a_wrong_configuration_is_named(cpu, small, config, error, message):
    with pytest.raises(error, match=message):
        treadle.LanguageModel(small(**config), cpu)


def test_nothing_compiles_after_preparing(cpu, small):
    model = treadle.LanguageModel(small("qwen2"), cpu, batch=20)
    model.prepare()
    before = cpu.statistics()
    for length in 1, 2, 17, 100, 300:
        model.generate([1] * length, max_tokens=2)
    for generation in [model.start([1], max_tokens=count, ignore_eos=True) for count in range(1, 21)]:
        generation.wait()
    assert cpu.statistics().kernels_compiled == before.kernels_compiled
    assert cpu.statistics().kernels_read_from_cache == before.kernels_read_from_cache


def test_the_command_answers_a_prompt_or_chats(cpu, small, build):
    folder = small()
    model = treadle.LanguageModel(folder, cpu)

    def run(*words, given=b""):
        command = [build / "bin/treadle", "generate", folder, "-d", "cpu", "-n", "9", *words]
        return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout.decode()

    assert run("--raw", "--prompt", "-", given=b"Once") == model.generate("Once", max_tokens=9).text + "\n"
    assert run("--raw", "-p", "a", "--beams", "2") == model.beam_search("a", 2, max_tokens=9)[0].completion.text + "\n"
    chat = [{"role": "system", "content": "Be kind"}]
    lines = run("--system", "Be kind", "--json", "-t", "1", "--seed", "3", given=b"Hi\r\n\nAgain\n").split("\n")[:-1]
    for turn, line in zip(["Hi", "Again"], lines, strict=True):
        chat.append({"role": "user", "content": turn})
        answer = model.generate(chat, max_tokens=9, temperature=1, seed=3)
        chat.append({"role": "assistant", "content": answer.text})
        assert (json.loads(line)["text"], json.loads(line)["tokens"]) == (answer.text, answer.tokens)
