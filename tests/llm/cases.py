"""What tests/llm/record.py gives to transformers, and the tests give to Treadle."""

from pathlib import Path

DATA = Path(__file__).parent / "data"
VOCABULARY = 264
# Over two pages, and longer than the sliding windows.
PROMPT = [(37 * i * i + 11 * i + 5) % 256 for i in range(70)]
NEW_TOKENS = 30
SCORED_POSITIONS = [0, 1, 31, 32, 33, 69]
END = 257

USUAL = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 72,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
    "tie_word_embeddings": True,
    "bos_token_id": 256,
    "eos_token_id": END,
}
FAMILIES = {
    "llama": USUAL | {"head_dim": 32, "num_key_value_heads": 1, "num_attention_heads": 2, "tie_word_embeddings": False},
    "mistral": USUAL | {"sliding_window": 20},
    "qwen2": USUAL | {"use_sliding_window": True, "sliding_window": 40, "max_window_layers": 1},
    "qwen3": USUAL | {"head_dim": 16},
    "mixtral": USUAL | {"intermediate_size": 16, "num_local_experts": 4, "num_experts_per_tok": 2},
    "qwen3_moe": USUAL
    | {"num_experts": 5, "num_experts_per_tok": 3, "moe_intermediate_size": 16, "mlp_only_layers": [0]},
    "gpt2": {"vocab_size": VOCABULARY, "n_embd": 32, "n_head": 4, "n_layer": 2, "n_positions": 128, "n_inner": 40}
    | {"scale_attn_by_inverse_layer_idx": True, "bos_token_id": 256, "eos_token_id": END},
}
TRAINED_SHORTER = {"original_max_position_embeddings": 64, "factor": 16.0}
SCALINGS = {
    "linear": {"factor": 4.0},
    "dynamic": {"factor": 4.0},
    "yarn": TRAINED_SHORTER,
    "llama3": TRAINED_SHORTER | {"low_freq_factor": 1.0, "high_freq_factor": 4.0},
}
BEAM_SEARCHES = [{"beams": 3, "length_penalty": 1.0}, {"beams": 5, "length_penalty": 0.0}]
# Frequent in what the small Llama writes, so that beams end early.
BEAM_ENDS = list(range(0, 256, 16))

TRAINED = {
    "gpt2": ("openai-community/gpt2", "The history of the printing press begins"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", [{"role": "user", "content": "Explain why the sky is blue."}]),
}
EVERY_NTH_LOGIT = 397
