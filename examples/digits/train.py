"""Trains the digit classifier on Treadle. Stop it at any time: it goes on from its checkpoint. Needs scikit-learn."""

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

import treadle
from treadle import Tensor, nn, optim
from treadle.random import Generator

HELD_OUT = 200
BATCH = 64
STEPS = 1500
STEPS_A_CHECKPOINT = 50


class Reader(nn.Module):
    """Finds strokes with convolutions, then reads their rows from top to bottom."""

    def __init__(self, rng: Generator) -> None:
        self.strokes = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1, rng=rng),
            treadle.relu,
            nn.Conv2d(16, 24, 3, padding=1, rng=rng),
            treadle.relu,
        )
        self.rows = nn.GRU(24 * 4, 48, rng=rng)
        self.dropout = nn.Dropout(0.1, rng=rng)
        self.digit = nn.Linear(48, 10, rng=rng)

    def forward(self, images: Tensor) -> Tensor:
        rows = nn.avg_pool(self.strokes(images), 2).transpose(2, 0, 1, 3).reshape(4, -1, 24 * 4)
        _, state = self.rows(rows)
        return self.digit(self.dropout(state[0]))


def shifted_batch(images: Tensor, labels: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """Random images, each moved by up to a pixel along each axis."""
    chosen = rng.integers(len(images), size=BATCH)
    rows, columns = rng.integers(3, size=(2, BATCH, 1)) + treadle.arange(8, device=rng.device)
    framed = treadle.pad(images[:, 0], ((0, 0), (1, 1), (1, 1)))
    return framed[chosen[:, None, None], rows[:, :, None], columns[:, None, :]][:, None], labels[chosen]


def show_progress(done: int, loss: float) -> None:
    bar = "#" * (30 * done // STEPS)
    print(f"\r[{bar:.<30}] step {done} of {STEPS}, loss {loss:.4f}", end="\n" if done == STEPS else "", flush=True)


def plot(losses: NDArray[np.float32]) -> str:
    """An SVG, with the losses from 10 down to 0.001 on a logarithmic axis."""
    heights = 20 + 70 * (1 - np.log10(losses.clip(1e-3, 10)))
    points = " ".join(f"{50 + 560 * step / STEPS:.1f},{height:.1f}" for step, height in enumerate(heights))
    levels = "".join(
        f'<path d="M50 {y}h560" stroke="#ddd"/><text x="44" y="{y + 4}" text-anchor="end">{10.0 ** (1 - i):g}</text>'
        for i, y in enumerate(range(20, 301, 70))
    )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 330" font-family="sans-serif" font-size="12">'
        f'<rect width="640" height="330" fill="white"/>{levels}<polyline points="{points}" fill="none" stroke="#26a"/>'
        f'<text x="330" y="320" text-anchor="middle">Loss in each of {STEPS} steps</text></svg>\n'
    )


def train(model: Reader, images: Tensor, labels: Tensor, rng: Generator, folder: Path) -> None:
    optimizer = optim.AdamW(model, 1e-2, schedule=optim.cosine_decay(STEPS, warmup=100), clip_norm=1.0)
    losses = treadle.zeros(STEPS, dtype=np.float32, device=rng.device)
    checkpoint, state = (
        folder / "checkpoint.safetensors",
        {"model": model, "optimizer": optimizer, "rng": rng, "losses": losses},
    )
    if checkpoint.exists():
        nn.load_checkpoint(checkpoint, state)
        print(f"Resuming from {checkpoint}")

    @treadle.compile
    def step() -> None:
        inputs, answers = shifted_batch(images, labels, rng)
        number = optimizer.state()["step"].copy()
        losses[number] = optimizer.minimize(lambda: nn.cross_entropy(model(inputs), answers))

    for done in range(int(optimizer.state()["step"]) + 1, STEPS + 1):
        step()
        if done % STEPS_A_CHECKPOINT == 0:
            nn.save_checkpoint(checkpoint, state)
            show_progress(done, float(losses[done - STEPS_A_CHECKPOINT : done].mean()))
    (folder / "loss.svg").write_text(plot(losses.numpy()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--output", type=Path, default=Path("digits-run"), help="for the checkpoint and loss.svg")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    rng, digits = Generator(0, device=options.device), load_digits()
    images = treadle.asarray((digits.images[:, None] / 16).astype(np.float32), device=rng.device)
    labels = treadle.asarray(digits.target, device=rng.device)
    model = Reader(rng)
    train(model, images[:-HELD_OUT], labels[:-HELD_OUT], rng, options.output)
    right = model.eval()(images[-HELD_OUT:]).argmax(axis=1) == labels[-HELD_OUT:]
    print(
        f"{int(right.sum())} of {HELD_OUT} held-out digits are right. The losses are in {options.output / 'loss.svg'}"
    )


if __name__ == "__main__":
    try:
        main()
    except treadle.Error as error:
        sys.exit(str(error))
