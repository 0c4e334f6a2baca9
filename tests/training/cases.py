"""What tests/training/record.py gives to PyTorch, and the tests give to Treadle."""

import zlib
from pathlib import Path

import numpy as np

import treadle
from treadle import nn

DATA = Path(__file__).parent / "data"
STEPS = 20
TOKENS = 11


def seeded(name, shape, scale=1.0):
    """Exact in float32. NumPy promises to keep this generator's numbers."""
    numbers = np.random.RandomState(zlib.crc32(name.encode())).uniform(-scale, scale, shape)
    return numbers.astype(np.float32).astype(np.float64)


def first_weight(name, shape):
    return seeded(name, shape, np.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.2) + ("norm.weight" in name)


def batch(network, step):
    """Inputs and labels, which can be learnt."""
    if network == "cnn":
        labels = np.arange(step, step + 8) % 4
        return seeded(f"images {step}", (8, 2, 10, 10)) + seeded("patterns", (4, 2, 10, 10))[labels], labels
    tokens = (np.arange(step, step + 4)[:, None] + np.arange(13) * np.arange(1, 5)[:, None]) % TOKENS
    return tokens[:, :-1], tokens[:, 1:]


# The names and settings in `treadle.optim`. PyTorch has no LAMB, and record.py does the clipping for it.
NETWORK_OPTIMIZERS = {
    "cnn": ("SGD", {"lr": 0.05, "momentum": 0.9}),
    "lstm": ("Adam", {"lr": 0.02, "clip_norm": 0.25}),
    "transformer": ("AdamW", {"lr": 0.005, "weight_decay": 0.1}),
}
OPTIMIZERS = {
    "sgd": ("SGD", {"lr": 0.05, "weight_decay": 0.1}),
    "nesterov": ("SGD", {"lr": 0.02, "momentum": 0.8, "nesterov": True, "clip_value": 0.5}),
    "adam": ("Adam", {"lr": 0.1, "betas": (0.8, 0.9), "weight_decay": 0.2, "eps": 1e-3}),
    "adamw": ("AdamW", {"lr": 0.1, "weight_decay": 0.3, "clip_value": 1.0, "clip_norm": 2.0}),
    "adagrad": ("AdaGrad", {"lr": 0.3, "weight_decay": 0.1}),
    "rmsprop": ("RMSProp", {"lr": 0.02, "alpha": 0.9}),
    "rmsprop with momentum": ("RMSProp", {"lr": 0.01, "momentum": 0.5, "weight_decay": 0.1}),
}


def bowl(weights):
    return ((weights * weights - 0.5) ** 2 + weights).sum()


LABELS = np.array([3, -100, 0, 4, 4, 1])
SEEN = seeded("seen", (2, 1, 3, 5)) > -0.5

# The shapes of the inputs; a function of them; and the same of PyTorch's `functional`, of a maker of tensors, and them.
FUNCTIONS = {
    "conv": (
        [(2, 4, 7, 6), (6, 2, 3, 2), (6,)],
        lambda *x: nn.conv(*x, (2, 1), (1, 2), (1, 2), 2),
        lambda f, _, *x: f.conv2d(*x, (2, 1), (1, 2), (1, 2), 2),
    ),
    "conv_transpose": (
        [(2, 4, 5), (4, 3, 3), (6,)],
        lambda *x: nn.conv_transpose(*x, 3, 2, 1, 2, 2),
        lambda f, _, *x: f.conv_transpose1d(*x, 3, 2, 1, 2, 2),
    ),
    "max_pool": (
        [(1, 2, 8, 7)],
        lambda x: nn.max_pool(x, 3, 2, 1, 1, True),
        lambda f, _, x: f.max_pool2d(x, 3, 2, 1, 1, True),
    ),
    "avg_pool": (
        [(1, 2, 8, 7)],
        lambda x: nn.avg_pool(x, 3, 2, 1, True),
        lambda f, _, x: f.avg_pool2d(x, 3, 2, 1, True),
    ),
    "nearest": ([(1, 2, 3, 8)], lambda x: nn.resize(x, (7, 5)), lambda f, _, x: f.interpolate(x, (7, 5))),
    "bilinear": (
        [(1, 2, 3, 8)],
        lambda x: nn.resize(x, (7, 5), "linear") * nn.resize(x, (7, 5), "linear", True),
        lambda f, _, x: (
            f.interpolate(x, (7, 5), mode="bilinear") * f.interpolate(x, (7, 5), mode="bilinear", align_corners=True)
        ),
    ),
    "rms_norm": (
        [(3, 2, 4), (2, 4)],
        lambda x, w: nn.rms_norm(x, w, 1e-3, 2),
        lambda f, _, x, w: f.rms_norm(x, (2, 4), w, 1e-3),
    ),
    "group_norm": (
        [(2, 6, 3), (6,), (6,)],
        lambda x, *w: nn.group_norm(x, 2, *w),
        lambda f, _, x, *w: f.group_norm(x, 2, *w),
    ),
    "activations": (
        [(9,)],
        lambda x: nn.gelu(3 * x) + 2 * nn.gelu(x, "tanh") + nn.silu(x) * nn.softplus(x) + nn.leaky_relu(x, 0.2),
        lambda f, _, x: (
            f.gelu(3 * x) + 2 * f.gelu(x, approximate="tanh") + f.silu(x) * f.softplus(x) + f.leaky_relu(x, 0.2)
        ),
    ),
    "attention": (
        [(2, 4, 3, 6), (2, 2, 5, 6), (2, 2, 5, 4)],
        lambda *x: nn.attention(*x, SEEN),
        lambda f, tensor, *x: f.scaled_dot_product_attention(*x, tensor(SEEN), enable_gqa=True),
    ),
    "cross_entropy": (
        [(6, 5), (5,)],
        lambda x, w: nn.cross_entropy(x, LABELS, treadle.stop_gradient(w + 2), label_smoothing=0.2),
        lambda f, tensor, x, w: f.cross_entropy(x, tensor(LABELS), w.detach() + 2, label_smoothing=0.2),
    ),
    "soft targets": (
        [(6, 5), (6, 5)],
        lambda x, y: nn.cross_entropy(x, treadle.softmax(y)) + 3 * nn.kl_div(nn.log_softmax(x), treadle.softmax(y)),
        lambda f, _, x, y: (
            f.cross_entropy(x, y.softmax(-1)) + 3 * f.kl_div(x.log_softmax(-1), y.softmax(-1), reduction="batchmean")
        ),
    ),
    "nll_loss": (
        [(6, 5)],
        lambda x: nn.nll_loss(x, LABELS, reduction="none"),
        lambda f, tensor, x: f.nll_loss(x, tensor(LABELS), reduction="none"),
    ),
    "binary": (
        [(7,), (7,)],
        lambda x, y: nn.binary_cross_entropy_with_logits(30 * x, abs(y), reduction="sum"),
        lambda f, _, x, y: f.binary_cross_entropy_with_logits(30 * x, abs(y), reduction="sum"),
    ),
    "distances": (
        [(7,), (7,)],
        lambda *x: nn.mse_loss(*x) + 2 * nn.l1_loss(*x) + 5 * nn.huber_loss(*x, delta=0.5),
        lambda f, _, *x: f.mse_loss(*x) + 2 * f.l1_loss(*x) + 5 * f.huber_loss(*x, delta=0.5),
    ),
}

# Layers that have these names and arguments in both.
RECURRENCES = {
    "RNN": {"num_layers": 2, "nonlinearity": "relu", "bias": False},
    "GRU": {"num_layers": 2, "bidirectional": True, "batch_first": True},
    "LSTM": {"bidirectional": True},
}
