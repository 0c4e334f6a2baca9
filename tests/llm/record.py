"""Writes tests/llm/data: small random models, and transformers' float32 results for them and for trained ones.

It needs PyTorch: python -m tests.llm.record
"""

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from tests.llm import cases


def save_random_model(family):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **cases.FAMILIES[family]))
    for name, weight in model.named_parameters():
        is_norm_scale = weight.ndim == 1 and name.endswith("weight")
        weight.normal_(1 if is_norm_scale else 0, 0.25)
    model.to(torch.bfloat16).save_pretrained(cases.DATA / family)


def load(source, **settings):
    config = AutoConfig.from_pretrained(source, **settings)
    return AutoModelForCausalLM.from_pretrained(source, config=config, dtype=torch.float32)


def generate(model, prompt, count, **options):
    tokens = torch.tensor([prompt])
    settings = {"attention_mask": torch.ones_like(tokens), "do_sample": False, "eos_token_id": None, "pad_token_id": 0}
    return model.generate(tokens, max_new_tokens=count, return_dict_in_generate=True, **settings | options)


def greedy(model, prompt, count, **options):
    return generate(model, prompt, count, **options).sequences[0, len(prompt) :]


def logits(model, prompt):
    return model(torch.tensor([prompt])).logits[0]


def results():
    for family in cases.FAMILIES:
        save_random_model(family)
        model = load(cases.DATA / family)
        yield f"{family} logits", logits(model, cases.PROMPT)[cases.SCORED_POSITIONS]
        yield f"{family} tokens", greedy(model, cases.PROMPT, cases.NEW_TOKENS)
    for kind, scaling in cases.SCALINGS.items():
        model = load(cases.DATA / "llama", rope_parameters={"rope_type": kind, "rope_theta": 500.0} | scaling)
        yield f"{kind} logits", logits(model, cases.PROMPT)[-1]

    llama = load(cases.DATA / "llama")
    yield "penalised tokens", greedy(llama, cases.PROMPT, cases.NEW_TOKENS, repetition_penalty=1.7)
    for number, search in enumerate(cases.BEAM_SEARCHES):
        found = generate(
            llama,
            cases.PROMPT,
            8,
            num_beams=search["beams"],
            num_return_sequences=search["beams"],
            length_penalty=search["length_penalty"],
            eos_token_id=cases.BEAM_ENDS,
            output_scores=True,
        )
        yield f"beam {number} tokens", found.sequences[:, len(cases.PROMPT) :]
        yield f"beam {number} scores", found.sequences_scores

    for name, (repository, prompt) in cases.TRAINED.items():
        tokenizer, model = AutoTokenizer.from_pretrained(repository), load(repository)
        text = (
            prompt
            if isinstance(prompt, str)
            else tokenizer.apply_chat_template(prompt, add_generation_prompt=True, tokenize=False)
        )
        tokens = tokenizer.encode(text)
        yield f"trained {name} logits", logits(model, tokens)[:, :: cases.EVERY_NTH_LOGIT]
        yield f"trained {name} tokens", greedy(model, tokens, 64)


if __name__ == "__main__":
    with torch.no_grad():
        np.savez_compressed(cases.DATA / "expected.npz", **{name: value.numpy() for name, value in results()})
