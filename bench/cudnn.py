"""cuDNN's average pooling, which PyTorch loads but never calls."""

import ctypes
from collections.abc import Sequence
from functools import cache

import torch

AVERAGE_WITHOUT_PADDING = 2
DATA_TYPES = {torch.float32: 0, torch.float16: 2}


@cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(f"libcudnn.so.{torch.backends.cudnn.version() // 10000}")


def call(function: str, *arguments: object) -> None:
    if status := getattr(library(), f"cudnn{function}")(*arguments):
        raise RuntimeError(f"cudnn{function} gave status {status}")


def create(kind: str) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    call(f"Create{kind}", ctypes.byref(handle))
    return handle


@cache
def context() -> ctypes.c_void_p:
    return create("")


def integers(values: Sequence[int]) -> ctypes.Array[ctypes.c_int]:
    return (ctypes.c_int * len(values))(*values)


@cache
def describe(dtype: torch.dtype, shape: tuple[int, ...], strides: tuple[int, ...]) -> ctypes.c_void_p:
    descriptor = create("TensorDescriptor")
    call("SetTensorNdDescriptor", descriptor, DATA_TYPES[dtype], len(shape), integers(shape), integers(strides))
    return descriptor


@cache
def describe_pooling(*settings: tuple[int, ...]) -> ctypes.c_void_p:
    descriptor = create("PoolingDescriptor")
    call("SetPoolingNdDescriptor", descriptor, AVERAGE_WITHOUT_PADDING, 0, len(settings[0]), *map(integers, settings))
    return descriptor


def operand(scale: float, tensor: torch.Tensor) -> tuple[object, ...]:
    descriptor = describe(tensor.dtype, tuple(tensor.shape), tensor.stride())
    return ctypes.byref(ctypes.c_float(scale)), descriptor, ctypes.c_void_p(tensor.data_ptr())


def average_pool(x: torch.Tensor, window: int, stride: int, pad: int) -> torch.Tensor:
    rank = x.dim() - 2
    y = x.new_empty(*x.shape[:2], *((size + 2 * pad - window) // stride + 1 for size in x.shape[2:]))
    if rank == 1:
        pooling = describe_pooling((1, window), (0, pad), (1, stride))
        source, target = x.unsqueeze(2), y.unsqueeze(2)
    else:
        pooling = describe_pooling((window,) * rank, (pad,) * rank, (stride,) * rank)
        source, target = x, y
    call("SetStream", context(), ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))
    call("PoolingForward", context(), pooling, *operand(1, source), *operand(0, target))
    return y
