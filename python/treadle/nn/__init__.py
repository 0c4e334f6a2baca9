"""Neural networks: layers, the functions under them, losses and checkpoints."""

from treadle.nn._functions import (
    attention,
    autocast,
    avg_pool,
    batch_norm,
    conv,
    conv_transpose,
    dropout,
    embedding,
    gelu,
    group_norm,
    layer_norm,
    leaky_relu,
    linear,
    log_softmax,
    max_pool,
    resize,
    rms_norm,
    silu,
    softplus,
)
from treadle.nn._layers import (
    GRU,
    LSTM,
    RNN,
    BatchNorm,
    Conv1d,
    Conv2d,
    Conv3d,
    ConvTranspose1d,
    ConvTranspose2d,
    ConvTranspose3d,
    Dropout,
    Embedding,
    GroupNorm,
    LayerNorm,
    Linear,
    MultiheadAttention,
    RMSNorm,
)
from treadle.nn._losses import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    huber_loss,
    kl_div,
    l1_loss,
    mse_loss,
    nll_loss,
)
from treadle.nn._module import Module, Parameter, Sequential, load_checkpoint, save_checkpoint

__all__ = [
    "GRU", "LSTM", "RNN", "BatchNorm", "Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d",
    "ConvTranspose3d", "Dropout", "Embedding", "GroupNorm", "LayerNorm", "Linear", "Module", "MultiheadAttention",
    "Parameter", "RMSNorm", "Sequential", "attention", "autocast", "avg_pool", "batch_norm",
    "binary_cross_entropy_with_logits", "conv", "conv_transpose", "cross_entropy", "dropout", "embedding", "gelu",
    "group_norm", "huber_loss", "kl_div", "l1_loss", "layer_norm", "leaky_relu", "linear", "load_checkpoint",
    "log_softmax", "max_pool", "mse_loss", "nll_loss", "resize", "rms_norm", "save_checkpoint", "silu", "softplus",
]  # fmt: skip
