"""Tokenizers with the pipelines of the supported families, made by the `tokenizers` library."""

import json
import random

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CHAT_TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}:{{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}<s>{% endif %}"
)
TEXTS = [
    "",
    " ",
    "Hello, world! It's 12345.67 o'clock; they'LL say I'M don't.",
    "  leading, trailing  \n\n\ttabs\r\n\x0b\x0c\x1c\x85\xa0\u1680\u180e\u2003\u200b\u2028\u3000\ufeff end   ",
    "def f(x):\n    return {'a': x ** 2}  # <s> and </s>\n\n\n        pass\n",
    "Grüße, café and cafe\u0301; Ελληνικά, русский, עברית, العربية ١٢٣, हिन्दी, ไทย, 中文，日本語、한국어",  # noqa: RUF001
    "\u1112\u1161\u11ab",
    "👩‍👩‍👧‍👦 🇳🇴 ❤️ 🤖🤖x½²Ⅷ ﬁ \x00\x7f ▁ \ufffd",
    "<|endoftext|><|im_start|> a <mask>  b word words a_word (word) <|im_",
    "a" * 300 + " " * 70 + "!" * 90,
]
WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}DIGITS|"
WORDS += r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def mixed_texts(count):
    """The samples, and seeded collages of pieces of them."""
    rng, whole = random.Random(0), "".join(TEXTS)
    starts = [[rng.randrange(len(whole) - 450) for _ in range(8)] for _ in range(count)]
    return TEXTS + ["".join(whole[start : start + rng.randrange(14)] for start in some) for some in starts]


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: token for token, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return tokenizer


def trained_on_samples(model, normalizer, pre_tokenizer, decoder, **training):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.decoder = normalizer, pre_tokenizer, decoder
    trainer = trainers.BpeTrainer(
        vocab_size=700, special_tokens=["<unk>", "<s>", "</s>"], show_progress=False, **training
    )
    tokenizer.train_from_iterator(mixed_texts(200), trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def byte_level(digits, normalizer=None, behavior="isolated", **model):
    split = pre_tokenizers.Split(
        Regex(WORDS.replace("DIGITS", digits) if behavior == "isolated" else r"\s|\p{P}"), behavior
    )
    stages = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    return trained_on_samples(models.BPE(**model), normalizer, stages, decoders.ByteLevel(), initial_alphabet=alphabet)


def byte_fallback(normalizer, pre_tokenizer, falls_back=True):
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    model = models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=falls_back)
    description = json.loads(
        trained_on_samples(model, normalizer, pre_tokenizer, decoders.Sequence(steps), limit_alphabet=50).to_str()
    )
    vocabulary = description["model"]["vocab"]
    vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
    return Tokenizer.from_str(json.dumps(description))


def with_added_tokens():
    tokenizer = byte_level("", normalizers.NFKC())
    tokenizer.add_tokens(
        [AddedToken("word", single_word=True), AddedToken("ﬁ ", normalized=True), "<|im_", "<|im_start|>"]
    )
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True, rstrip=True)])
    return tokenizer


PIPELINES = {
    "llama3": lambda: byte_level("{1,3}", ignore_merges=True),
    "qwen": lambda: byte_level("", normalizers.NFC()),
    "llama2": lambda: byte_fallback(
        normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]), None
    ),
    "mistral": lambda: byte_fallback(None, pre_tokenizers.Metaspace(prepend_scheme="first", split=False)),
    "unknown letters": lambda: byte_fallback(normalizers.NFD(), pre_tokenizers.Metaspace(), falls_back=False),
    "added tokens": with_added_tokens,
    **{
        behavior: lambda behavior=behavior: byte_level("", behavior=behavior)
        for behavior in ("removed", "merged_with_previous", "merged_with_next", "contiguous")
    },
}
