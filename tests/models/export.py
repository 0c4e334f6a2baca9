"""Exports models with PyTorch, and saves real inputs beside them.

    pip install torch torchvision transformers timm onnxscript scikit-image
    python -m tests.models.export FOLDER [MODEL...]

ViT and GPT-2 go through `torch.export`, and the others through TorchScript, so that both exporters are covered.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torchvision.models import detection
from transformers.cache_utils import DynamicCache, EncoderDecoderCache

from tests.models.files import from_hub, from_package
from tests.models.speech import RATE, recording

# Each input's example, and the names of its axes that vary.
Inputs = Mapping[str, tuple[torch.Tensor, Mapping[int, str]]]


class Wrapper(torch.nn.Module):
    """Gives a model a signature of plain tensors."""

    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def save(path: Path, module: Wrapper, inputs: Inputs, *, dynamo: bool = False) -> None:
    if dynamo:
        varying = [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in inputs.values()]
        options: dict[str, Any] = {"dynamic_shapes": (tuple(varying),), "external_data": False, "verbose": False}
    else:
        options = {"dynamic_axes": {name: dict(axes) for name, (_, axes) in inputs.items()}, "opset_version": 17}
    examples = tuple(example for example, _ in inputs.values())
    torch.onnx.export(module.eval(), examples, path, input_names=list(inputs), dynamo=dynamo, **options)


def photograph() -> Image.Image:
    """A cat, by Stefan van der Walt (CC0), from scikit-image."""
    return Image.open(from_package("skimage", "data/chelsea.png")).convert("RGB")


def cache_inputs(prefix: str, layers: int, shape: Sequence[int], axes: Mapping[int, str]) -> Inputs:
    return {f"{prefix}{index}": (torch.zeros(shape), axes) for index in range(2 * layers)}


def as_cache(tensors: Sequence[torch.Tensor]) -> DynamicCache:
    return DynamicCache(zip(tensors[::2], tensors[1::2], strict=True))


def tensors_of(cache: DynamicCache) -> list[torch.Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def vit(folder: Path) -> None:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    inputs = {"pixels": (torch.zeros(2, 3, 224, 224), {0: "batch"})}
    save(folder / "vit.onnx", Wrapper(model, lambda model, pixels: model(pixels).logits), inputs, dynamo=True)


def detr(folder: Path) -> None:
    def detect(model: Any, pixels: torch.Tensor) -> Any:
        outputs = model(pixels)
        return outputs.logits, outputs.pred_boxes

    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50", attn_implementation="eager")
    inputs = {"pixels": (torch.zeros(1, 3, 160, 224), {2: "height", 3: "width"})}
    save(folder / "detr.onnx", Wrapper(model, detect), inputs)


def faster_rcnn(folder: Path) -> None:
    """On a trained ResNet-18. The heads are seeded, and scaled so that their scores differ as trained ones do."""
    torch.manual_seed(0)
    backbone = detection.backbone_utils.resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    backbone.body.load_state_dict(load_file(from_hub("timm/resnet18.a1_in1k", "model.safetensors")), strict=False)
    model = detection.FasterRCNN(backbone, num_classes=8, min_size=224, max_size=400, rpn_post_nms_top_n_test=100)
    model.rpn.head.cls_logits.weight *= 4
    model.roi_heads.box_predictor.cls_score.weight *= 10
    image = torch.from_numpy(np.array(photograph())).permute(2, 0, 1) / 255
    module = Wrapper(model, lambda model, image: tuple(model([image])[0].values()))
    save(folder / "faster_rcnn.onnx", module, {"image": (image, {1: "height", 2: "width"})})


def gpt2(folder: Path) -> None:
    def step(model: Any, tokens: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
        outputs = model(tokens, attention_mask=mask, past_key_values=as_cache(past), use_cache=True)
        return outputs.logits, *tensors_of(outputs.past_key_values)

    model = transformers.GPT2LMHeadModel.from_pretrained("openai-community/gpt2", attn_implementation="eager")
    inputs = {
        "tokens": (torch.ones(1, 3, dtype=torch.int64), {1: "length"}),
        "mask": (torch.ones(1, 8, dtype=torch.int64), {1: "total"}),
        **cache_inputs("past", 12, (1, 12, 5, 64), {2: "past"}),
    }
    save(folder / "gpt2.onnx", Wrapper(model, step), inputs, dynamo=True)


def whisper(folder: Path) -> None:
    """The encoder gives the keys and values that the decoder's layers attend to."""

    def encode(model: Any, features: torch.Tensor) -> Any:
        hidden = model.model.encoder(features).last_hidden_state
        layers = [layer.encoder_attn for layer in model.model.decoder.layers]
        return [
            project(hidden).view(1, -1, 6, 64).transpose(1, 2)
            for each in layers
            for project in (each.k_proj, each.v_proj)
        ]

    def step(model: Any, tokens: torch.Tensor, *tensors: torch.Tensor) -> Any:
        cache = EncoderDecoderCache(as_cache(tensors[:8]), as_cache(tensors[8:]))
        hidden = model.model.decoder(tokens, encoder_hidden_states=torch.zeros(1, 1500, 384), past_key_values=cache)
        return model.proj_out(hidden.last_hidden_state), *tensors_of(cache.self_attention_cache)

    name = "openai/whisper-tiny"
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name, attn_implementation="eager")
    features = transformers.WhisperFeatureExtractor.from_pretrained(name)(recording(), sampling_rate=RATE)
    np.savez_compressed(folder / "whisper_inputs.npz", features=features.input_features)
    save(folder / "whisper_encoder.onnx", Wrapper(model, encode), {"features": (torch.zeros(1, 80, 3000), {})})
    inputs = {
        "tokens": (torch.ones(1, 3, dtype=torch.int64), {1: "length"}),
        **cache_inputs("past", 4, (1, 6, 5, 64), {2: "past"}),
        **cache_inputs("heard", 4, (1, 6, 1500, 64), {}),
    }
    save(folder / "whisper_decoder.onnx", Wrapper(model, step), inputs)


EXPORTS = {export.__name__: export for export in (faster_rcnn, whisper, detr, vit, gpt2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=list(EXPORTS), help=", ".join(EXPORTS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(options.folder / "photograph.npz", pixels=photograph())
    for name in options.models:
        with torch.no_grad():
            EXPORTS[name](options.folder)


if __name__ == "__main__":
    main()
