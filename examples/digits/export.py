"""Makes model.onnx with PyTorch, and sets aside images.npy and labels.npy. Also needs onnx and scikit-learn.

The data is E. Alpaydin and C. Kaynak's "Optical Recognition of Handwritten Digits" (UCI Machine Learning Repository,
CC BY 4.0), as scikit-learn ships it: 1,797 images of 8 x 8 pixels.
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

HERE = Path(__file__).parent
HELD_OUT = 200
EPOCHS = 40
BATCH = 64


class Reader(nn.Module):
    """Finds strokes with convolutions, then reads their rows from top to bottom."""

    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 24, 3, padding=1), nn.ReLU(), nn.AvgPool2d(2)
        )
        self.rows = nn.GRU(24 * 4, 48)
        self.digit = nn.Linear(48, 10)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        rows = self.strokes(images).permute(2, 0, 1, 3).flatten(2)
        _, state = self.rows(rows)
        return self.digit(state[0])


def shifted(images: torch.Tensor) -> torch.Tensor:
    top, left = torch.randint(3, (2,))
    return nn.functional.pad(images, (1, 1, 1, 1))[..., top : top + 8, left : left + 8]


def train(model: Reader, images: torch.Tensor, labels: torch.Tensor) -> None:
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(images)).split(BATCH)]
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=1e-2, total_steps=len(batches))
    for batch in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(shifted(images[batch])), labels[batch]).backward()
        optimizer.step()
        schedule.step()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
    labels = torch.tensor(digits.target)

    model = Reader()
    train(model, images[:-HELD_OUT], labels[:-HELD_OUT])
    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    classifier = nn.Sequential(model, nn.Softmax(dim=1)).eval()
    print(f"{(classifier(images).argmax(1) == labels).sum()} of {HELD_OUT} held-out digits are right")

    torch.onnx.export(
        classifier,
        (images[:1],),
        HERE / "model.onnx",
        input_names=["images"],
        output_names=["probabilities"],
        dynamic_axes={"images": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    np.save(HERE / "images.npy", images.numpy())
    np.save(HERE / "labels.npy", labels.numpy())


if __name__ == "__main__":
    main()
