"""One AdamW step of GPT-2 small, in bfloat16 with float32 weights. Each entrant gives its embeddings' gradient."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch.nn import functional

import treadle
from bench.case import Case, Entrant, Perturbation, Race
from bench.timing import Replay
from treadle import nn

# The vocabulary is padded to a multiple of 64, as is usual in training.
VOCABULARY, FEATURES, HEADS, LAYERS = 50304, 768, 12, 12
LEARNING_RATE = 1e-4
TOLERANCE = 5e-2
# A training loop queues the next step while the last one runs.
STEPS_BETWEEN_WAITS = 4


class TheirBlock(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first_norm, self.second_norm = torch.nn.LayerNorm(FEATURES), torch.nn.LayerNorm(FEATURES)
        self.heads, self.mix = torch.nn.Linear(FEATURES, 3 * FEATURES), torch.nn.Linear(FEATURES, FEATURES)
        self.up, self.down = torch.nn.Linear(FEATURES, 4 * FEATURES), torch.nn.Linear(4 * FEATURES, FEATURES)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = self.heads(self.first_norm(x)).unflatten(2, (3 * HEADS, -1)).transpose(1, 2).split(HEADS, 1)
        x = x + self.mix(functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.second_norm(x)), approximate="tanh"))


class TheirGpt(torch.nn.Module):
    def __init__(self, context: int) -> None:
        super().__init__()
        self.tokens = torch.nn.Parameter(0.02 * torch.randn(VOCABULARY, FEATURES))
        self.positions = torch.nn.Parameter(0.02 * torch.randn(context, FEATURES))
        self.blocks = torch.nn.Sequential(*(TheirBlock() for _ in range(LAYERS)))
        self.norm = torch.nn.LayerNorm(FEATURES)

    def forward(self, text: torch.Tensor) -> torch.Tensor:
        x = self.norm(self.blocks(functional.embedding(text[:, :-1], self.tokens) + self.positions))
        return functional.cross_entropy(functional.linear(x, self.tokens).flatten(0, 1), text[:, 1:].flatten())


def our_loss(weights: dict[str, treadle.Tensor], text: treadle.Tensor) -> treadle.Tensor:
    def apply(function: Callable[..., treadle.Tensor], name: str, x: treadle.Tensor) -> treadle.Tensor:
        return function(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    linear, norm = partial(apply, nn.linear), partial(apply, nn.layer_norm)
    with nn.autocast(treadle.bfloat16):
        x = nn.embedding(text[:, :-1], weights["tokens"]) + weights["positions"]
        for block in (f"blocks.{layer}" for layer in range(LAYERS)):
            heads = linear(f"{block}.heads", norm(f"{block}.first_norm", x)).reshape(*x.shape[:2], 3, HEADS, -1)
            queries, keys, values = heads.transpose(2, 0, 3, 1, 4)
            attended = nn.attention(queries, keys, values, causal=True)
            x = x + linear(f"{block}.mix", attended.swapaxes(1, 2).reshape(x.shape))
            x = x + linear(f"{block}.down", nn.gelu(linear(f"{block}.up", norm(f"{block}.second_norm", x)), "tanh"))
        return nn.cross_entropy(nn.linear(norm("norm", x), weights["tokens"]), text[:, 1:])


def timer(step: Callable[[], object], wait: Callable[[], object]) -> Callable[[], float]:
    return Replay(lambda: [step() for _ in range(STEPS_BETWEEN_WAITS)], wait, STEPS_BETWEEN_WAITS).microseconds_a_call


class Lesson:
    def __init__(self, batch: int, context: int, device: str) -> None:
        self.weights, self.text = (
            TheirGpt(context).state_dict(),
            torch.randint(VOCABULARY, (batch, context + 1)).to(device),
        )

    def their_model(self) -> TheirGpt:
        model = TheirGpt(self.text.shape[1] - 1).to(self.text.device)
        model.load_state_dict(self.weights)
        return model

    def expected(self) -> torch.Tensor:
        model = self.their_model()
        with torch.enable_grad():
            return torch.autograd.grad(model(self.text), model.tokens)[0].cpu()

    def ours(self, device: treadle.Device) -> Entrant:
        weights = {name: treadle.asarray(x.numpy(), device=device, copy=True) for name, x in self.weights.items()}
        text = treadle.asarray(self.text.cpu().numpy(), device=device, copy=True)
        optimizer = treadle.optim.AdamW(weights, LEARNING_RATE)
        step = treadle.compile(lambda: optimizer.minimize(our_loss, weights, text))
        step()
        # After one step, Adam's running mean is a tenth of the gradient.
        gradient = 10 * torch.tensor(optimizer.state()["mean.tokens"].numpy())
        for _ in range(5):
            step()
        return Entrant(gradient, timer(step, device.synchronize), device.statistics().peak_bytes_in_use)

    def theirs(self, _: treadle.Device, compiles: bool = False) -> Entrant:
        torch.cuda.reset_peak_memory_stats()
        before, model = torch.cuda.memory_allocated(), self.their_model()
        optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)
        loss = torch.compile(model, dynamic=False) if compiles else model

        def step() -> None:
            optimizer.zero_grad()
            with torch.enable_grad(), torch.autocast("cuda", torch.bfloat16):
                value = loss(self.text)
            value.backward()
            optimizer.step()

        step()
        gradient = model.tokens.grad.cpu()
        step()
        peak = torch.cuda.max_memory_allocated() - before
        return Entrant(gradient, timer(step, torch.cuda.synchronize), peak)


def race(batch: int, context: int, device: str) -> Race:
    lesson = Lesson(batch, context, device)
    parameters = sum(weight.numel() for weight in lesson.weights.values())
    return Race(
        lesson.expected(),
        TOLERANCE,
        lesson.ours,
        {"PyTorch eager": lesson.theirs},
        partial(lesson.theirs, compiles=True),
        flops=6 * batch * context * (parameters + LAYERS * FEATURES * context),
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    batch, context = perturb(8), perturb(1024)
    yield Case(f"GPT-2 small, {batch} x {context} tokens", partial(race, batch, context))
