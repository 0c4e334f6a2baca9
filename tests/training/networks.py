"""The networks of record.py, on Treadle."""

from functools import partial

import numpy as np

import treadle
from tests.training import cases
from treadle import nn


def cnn(**init):
    return nn.Sequential(
        nn.Conv2d(2, 8, 3, padding=1, **init),
        nn.BatchNorm(8, **init),
        treadle.relu,
        partial(nn.max_pool, kernel_size=2),
        nn.Conv2d(8, 12, 3, stride=2, padding=1, **init),
        treadle.relu,
        partial(nn.avg_pool, kernel_size=2, stride=1),
        lambda x: x.reshape(-1, 48),
        nn.Linear(48, 4, **init),
    )


class Lstm(nn.Module):
    def __init__(self, **init):
        self.tokens = nn.Embedding(cases.TOKENS, 8, **init)
        self.lstm = nn.LSTM(8, 16, 2, batch_first=True, **init)
        self.head = nn.Linear(16, cases.TOKENS, **init)

    def forward(self, tokens):
        return self.head(self.lstm(self.tokens(tokens))[0])


class Block(nn.Module):
    def __init__(self, **init):
        self.norm = nn.LayerNorm(32, **init)
        self.attention = nn.MultiheadAttention(32, 2, **init)
        self.mlp = nn.Sequential(
            nn.LayerNorm(32, **init), nn.Linear(32, 64, **init), nn.gelu, nn.Linear(64, 32, **init)
        )

    def forward(self, x):
        x = x + self.attention(self.norm(x), causal=True)
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self, **init):
        self.tokens = nn.Embedding(cases.TOKENS, 32, **init)
        self.positions = nn.Parameter(init["rng"].normal(size=(12, 32), dtype=np.float32))
        self.blocks = nn.Sequential(Block(**init), Block(**init))
        self.norm = nn.LayerNorm(32, **init)

    def forward(self, tokens):
        return nn.linear(self.norm(self.blocks(self.tokens(tokens) + self.positions)), self.tokens.weight)


NETWORKS = {"cnn": cnn, "lstm": Lstm, "transformer": Transformer}


def with_first_weights(model):
    for name, parameter in model.parameters().items():
        parameter[...] = cases.first_weight(name, parameter.shape).astype(np.float32)
    return model


class Course:
    """A network, its optimiser, and a compiled step. The ranks of a job share out each batch."""

    def __init__(self, name, device, precision=None, **options):
        self.name, self.device, self.precision = name, device, precision
        self.model = with_first_weights(NETWORKS[name](rng=treadle.random.Generator(0, device=device)))
        method, settings = cases.NETWORK_OPTIMIZERS[name]
        self.optimizer = getattr(treadle.optim, method)(self.model, **settings, **options)
        self.step = treadle.compile(partial(self.optimizer.minimize, self.loss))

    def loss(self, inputs, labels):
        with nn.autocast(self.precision):
            return nn.cross_entropy(self.model(inputs), labels)

    def batch(self, step):
        share = slice(treadle.distributed.rank(), None, treadle.distributed.size())
        return [
            treadle.asarray(
                array[share].astype(np.float32 if array.dtype.kind == "f" else np.int32), device=self.device
            )
            for array in cases.batch(self.name, step)
        ]

    def losses(self, steps=range(cases.STEPS)):
        return [float(self.step(*self.batch(step))) for step in steps]
