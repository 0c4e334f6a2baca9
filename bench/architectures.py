"""Real architectures with random weights, as PyTorch modules and as PyTorch's ONNX exports of them."""

import io
import os
import warnings
from pathlib import Path

import torch
from torch import nn

import onnx
from bench.case import TYPE_NAMES
from bench.graphs import initializer

ENCODERS = {
    "minilm": {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536},
    "bert-base": {},
}
IMAGE_MODELS = {"resnet50": "resnet50", "mobilenet-v2": "mobilenet_v2", "vit-b16": "vit_b_16"}
IMAGE_SIZE = 224
VOCABULARY = 30000


class Encoder(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        from transformers import BertConfig, BertModel

        self.bert = BertModel(BertConfig(**ENCODERS[name]), add_pooling_layer=False)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.bert.encoder(self.bert.embeddings(tokens))[0]


class ImageModel(nn.Module):
    """Takes pixels with their channels last, which is how PyTorch's convolutions are fastest."""

    def __init__(self, name: str) -> None:
        super().__init__()
        import torchvision

        self.network = torchvision.models.get_model(IMAGE_MODELS[name]).to(memory_format=torch.channels_last)
        # As initialised, a ViT's head is all zeros and MobileNet's activations vanish, so any answer would pass.
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1
                nn.init.uniform_(layer.weight, 0.5, 1)
                nn.init.uniform_(layer.bias, 0.5, 1.5)
        if any(isinstance(layer, nn.BatchNorm2d) for layer in self.modules()):
            self(torch.randn(2, IMAGE_SIZE, IMAGE_SIZE, 3))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.network(pixels.permute(0, 3, 1, 2))


def create(name: str, device: str) -> nn.Module:
    with torch.device(device):
        module = Encoder(name) if name in ENCODERS else ImageModel(name)
    # Biases and scales start out equal, and the exporter would merge them.
    for parameter in module.parameters():
        if parameter.dim() == 1:
            parameter.detach().add_(torch.randn_like(parameter), alpha=0.02)
    return module.eval()


def draw_input(name: str, batch: int, length: int, dtype: torch.dtype, device: str) -> torch.Tensor:
    if name in ENCODERS:
        return torch.randint(VOCABULARY, (batch, length), device=device)
    return torch.randn(batch, IMAGE_SIZE, IMAGE_SIZE, 3, dtype=dtype, device=device)


def varying_axes(name: str) -> dict[int, str]:
    return {0: "batch", 1: "length"} if name in ENCODERS else {0: "batch"}


def dimensions(name: str, batch: int, length: int) -> dict[str, int]:
    return dict(zip(varying_axes(name).values(), (batch, length), strict=False))


def export_without_weights(name: str, module: nn.Module) -> bytes:
    """The weights become inputs, under the names that the module has for them."""
    weight = next(module.parameters())
    graph = io.BytesIO()
    # The exporter cannot follow PyTorch's fused attention layer, which it uses only when gradients are off.
    with warnings.catch_warnings(action="ignore"), torch.enable_grad():
        torch.onnx.export(
            module,
            (draw_input(name, 2, 16, weight.dtype, str(weight.device)),),
            graph,
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": varying_axes(name)},
            opset_version=20,
            export_params=False,
            do_constant_folding=False,
            dynamo=False,
        )
    return graph.getvalue()


def to_onnx(name: str, module: nn.Module) -> bytes:
    """Exporting is slow, so each graph is kept, without its weights, in TREADLE_BENCH_EXPORTS or the user's cache."""
    folder = Path(os.environ.get("TREADLE_BENCH_EXPORTS") or Path.home() / ".cache/treadle-dev/exports")
    path = folder / f"{name}-{TYPE_NAMES[next(module.parameters()).dtype]}.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(export_without_weights(name, module))
        partial.replace(path)

    model = onnx.load(path)
    weights = module.state_dict()
    model.graph.initializer.extend(initializer(value.name, weights[value.name]) for value in model.graph.input[1:])
    del model.graph.input[1:]
    return bytes(model.SerializeToString())
