"""Writes data/pytorch.npz, from PyTorch in float64: `python -m tests.training.record`."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tests.training import cases


def cnn():
    return nn.Sequential(
        nn.Conv2d(2, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(8, 12, 3, stride=2, padding=1), nn.ReLU(), nn.AvgPool2d(2, 1), nn.Flatten(), nn.Linear(48, 4),
    )  # fmt: skip


class Lstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(cases.TOKENS, 8)
        self.lstm = nn.LSTM(8, 16, 2, batch_first=True)
        self.head = nn.Linear(16, cases.TOKENS)

    def forward(self, tokens):
        return self.head(self.lstm(self.tokens(tokens))[0])


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(32)
        self.attention = nn.MultiheadAttention(32, 2, batch_first=True)
        self.mlp = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32))

    def forward(self, x):
        h = self.norm(x)
        x = x + self.attention(h, h, h, attn_mask=torch.ones(12, 12).triu(1).bool())[0]
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(cases.TOKENS, 32)
        self.positions = nn.Parameter(torch.zeros(12, 32))
        self.blocks = nn.Sequential(Block(), Block())
        self.norm = nn.LayerNorm(32)

    def forward(self, tokens):
        return functional.linear(self.norm(self.blocks(self.tokens(tokens) + self.positions)), self.tokens.weight)


def with_first_weights(model):
    for name, parameter in model.named_parameters():
        parameter.data = torch.tensor(cases.first_weight(name, parameter.shape))
    return model


def descend(parameters, method, settings, loss_at):
    settings, parameters = dict(settings), list(parameters)
    clip_value, clip_norm = settings.pop("clip_value", np.inf), settings.pop("clip_norm", np.inf)
    (kind,) = (getattr(torch.optim, name) for name in torch.optim.__all__ if name.lower() == method.lower())
    optimizer, losses = kind(parameters, **settings), []
    for step in range(cases.STEPS):
        optimizer.zero_grad()
        losses.append(loss_at(step))
        losses[-1].backward()
        nn.utils.clip_grad_value_(parameters, clip_value)
        nn.utils.clip_grad_norm_(parameters, clip_norm)
        optimizer.step()
    return torch.stack(losses)


def train(name, model):
    def loss_at(step):
        inputs, labels = map(torch.tensor, cases.batch(name, step))
        return functional.cross_entropy(model(inputs).flatten(0, -2), labels.flatten())

    yield name, descend(model.parameters(), *cases.NETWORK_OPTIMIZERS[name], loss_at)
    model.eval()
    yield f"{name} evaluated", loss_at(cases.STEPS)


def results():
    for name, make in {"cnn": cnn, "lstm": Lstm, "transformer": Transformer}.items():
        yield from train(name, with_first_weights(make()))
    for name, optimizer in cases.OPTIMIZERS.items():
        weights = torch.tensor(cases.seeded("bowl", (3, 4)), requires_grad=True)
        descend([weights], *optimizer, lambda _, weights=weights: cases.bowl(weights))
        yield name, weights
    for name, (shapes, _, function) in cases.FUNCTIONS.items():
        inputs = [torch.tensor(cases.seeded(f"input {i}", shape), requires_grad=True) for i, shape in enumerate(shapes)]
        yield name, (output := function(functional, torch.tensor, *inputs))
        gradients = torch.autograd.grad(output.sin().sum(), inputs, materialize_grads=True)
        yield f"{name} gradients", torch.cat([gradient.flatten() for gradient in gradients])
    for name, options in cases.RECURRENCES.items():
        outputs, state = with_first_weights(getattr(nn, name)(3, 5, **options))(
            torch.tensor(cases.seeded("x", (4, 2, 3)))
        )
        yield name, outputs
        yield f"{name} state", torch.stack(tuple(state))


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    np.savez_compressed(cases.DATA / "pytorch.npz", **{name: tensor.detach().numpy() for name, tensor in results()})
