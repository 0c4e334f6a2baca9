import json
import random
import time

import pytest
import tokenizers

import treadle
from tests.llm import cases
from tests.llm.vocabularies import PIPELINES, byte_tokenizer, mixed_texts

CHATS = [
    [{"role": "user", "content": "Hi {{ there }} 🤖\n"}],
    [
        {"role": "system", "content": " Be brief. "},
        {"role": "user", "content": "2+2?"},
        {"role": "assistant", "content": "<think>\nhm\n</think>\n\n4"},
        {"role": "user", "content": "é"},
    ],
]
TEMPLATE = """{{- bos_token }}
{%- set state = namespace(turns=0) %}
{%- for message in messages %}
    {%- if message.role not in ['system', 'user', 'assistant'] %}{{ raise_exception('no such role') }}{% endif %}
    {%- set state.turns = state.turns + 1 %}
    [{{ message['role'] | upper }}] {{ message.content.split('</think>')[-1].lstrip('\\n') | trim }}{{ eos_token }}
{% endfor %}
{% if tools is not none %}{{ tools | tojson }}{% endif %}
{%- if add_generation_prompt %}[{{ state.turns }}]
    {%- if enable_thinking is defined and not enable_thinking %}!{% endif %}{% endif %}
"""


def assert_same_tokens(ours, theirs):
    assert len(ours) == theirs.get_vocab_size()
    for text in mixed_texts(1500):
        tokens = theirs.encode(text).ids
        assert ours.encode(text) == tokens, text
        assert ours.encode(text, add_special_tokens=False) == theirs.encode(text, add_special_tokens=False).ids
        for skips in True, False:
            assert ours.decode(tokens, skips) == theirs.decode(tokens, skips), text


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines_match_the_tokenizers_library(name, tmp_path):
    theirs = PIPELINES[name]()
    theirs.save(str(tmp_path / "tokenizer.json"))
    assert_same_tokens(treadle.Tokenizer(tmp_path), theirs)


@pytest.mark.parametrize("name", cases.TRAINED)
def test_trained_vocabularies_match_it(name, trained):
    folder = trained(name)
    assert_same_tokens(treadle.Tokenizer(folder), tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json"))


def test_broken_characters_decode_as_python_has_them(small):
    tokenizer, rng = treadle.Tokenizer(small()), random.Random(0)
    for _ in range(2000):
        tokens = rng.choices(range(256), k=12)
        assert tokenizer.decode(tokens) == b"".join(map(tokenizer.bytes_of, tokens)).decode(errors="replace")


@pytest.mark.parametrize("letter", ["a", " ", "7", "🤖"])
def test_a_long_run_takes_no_quadratic_time(trained, letter):
    tokenizer, text = treadle.Tokenizer(trained("smollm2")), letter * 500_000
    start = time.process_time()
    tokens = tokenizer.encode(text)
    assert time.process_time() - start < 10
    assert tokenizer.decode(tokens) == text


def assert_same_chats(folder, **variables):
    from transformers import AutoTokenizer

    ours, theirs = treadle.Tokenizer(folder), AutoTokenizer.from_pretrained(folder)
    codec = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    for chat in CHATS:
        for prompts in True, False:
            text = theirs.apply_chat_template(chat, add_generation_prompt=prompts, tokenize=False, **variables)
            assert ours.render_chat(chat, prompts, **variables) == text
            assert ours.encode_chat(chat, prompts, **variables) == codec.encode(text, add_special_tokens=False).ids


def test_a_trained_models_chats_match_transformers(trained):
    assert_same_chats(trained("smollm2"))


@pytest.mark.parametrize(
    "template",
    [TEMPLATE, [{"name": "other", "template": ""}, {"name": "default", "template": TEMPLATE}]],
    ids=["one", "named"],
)
def test_templates_see_what_transformers_gives_them(template, tmp_path):
    byte_tokenizer().save(str(tmp_path / "tokenizer.json"))
    config = {"bos_token": {"__type": "AddedToken", "content": "<s>"}, "eos_token": "</s>", "chat_template": template}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config | {"tokenizer_class": "PreTrainedTokenizerFast"}))
    assert_same_chats(tmp_path)
    assert_same_chats(tmp_path, enable_thinking=False)
    with pytest.raises(treadle.InvalidArgument, match="no such role"):
        treadle.Tokenizer(tmp_path).render_chat([{"role": "robot", "content": ""}])


def test_a_token_that_only_the_configuration_adds(tmp_path):
    known = byte_tokenizer()
    known.save(str(tmp_path / "tokenizer.json"))
    added = {known.get_vocab_size(): {"content": "<extra>", "special": True}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": added}))
    known.add_special_tokens(["<extra>"])
    assert treadle.Tokenizer(tmp_path).encode("a<extra>b") == known.encode("a<extra>b").ids
