from types import SimpleNamespace

import numpy as np
import pytest

import treadle
from tests.conftest import open_device

WGSL = """
// @binding(7) is only a comment.
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@binding(0) @group(0) var<storage> x: array<f32>;
@group(0) @binding(2) var<uniform> scale: f32;

@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < arrayLength(&x)) { y[id.x] += scale * x[id.x]; }
}
"""

PTX = """
.version 7.0
.target sm_75
.address_size 64
.visible .entry axpy(.param .u64 x, .param .u64 y, .param .f32 scale) {
  .reg .b32 %i, %a, %b, %s;
  .reg .b64 %p, %q;
  mov.u32 %i, %tid.x;
  ld.param.u64 %p, [x]; ld.param.u64 %q, [y]; ld.param.f32 %s, [scale];
  mad.wide.u32 %p, %i, 4, %p; mad.wide.u32 %q, %i, 4, %q;
  ld.global.f32 %a, [%p]; ld.global.f32 %b, [%q]; fma.rn.f32 %b, %s, %a, %b; st.global.f32 [%q], %b;
  ret;
}
"""


def check_axpy(device, launch):
    y = treadle.ones(6, "float32", device=device)
    earlier, tail = y + 1, y[4:]
    launch(treadle.arange(6, dtype="float32", device=device) * 2, y)
    assert (y.tolist(), tail.tolist(), earlier.tolist()) == ([1, 2, 3, 4, 5, 6], [5, 6], [2] * 6)
    with pytest.raises(treadle.InvalidArgument, match="only if it is contiguous"):
        launch(y, y[::-1])


def test_wgsl():
    device = open_device("webgpu")
    kernel = treadle.WgslKernel(WGSL, device=device)
    check_axpy(device, lambda x, y: kernel.launch(2, [x[::-1][::-1], y, np.float32(0.5)]))
    x = treadle.ones(6, "float32", device=device)
    for message, arguments in [
        ("takes 3 arguments", [x]),
        ("2 takes bytes", [x] * 3),
        ("size 1 .* expects 4", [x, +x, b"\0"]),
    ]:
        with pytest.raises(treadle.InvalidArgument, match=message):
            kernel.launch(1, arguments)
    for message, source in [
        ("1 is missing", WGSL.replace("(1)", "(3)")),
        ("scael", WGSL.replace("scale *", "scael *")),
    ]:
        with pytest.raises(treadle.InvalidArgument, match=message):
            treadle.WgslKernel(source, device=device)


def test_ptx(cuda):
    kernel = treadle.PtxKernel(PTX, device=cuda)
    check_axpy(cuda, lambda x, y: kernel.launch(1, 6, [x, y, 0.5]))


def test_each_language_names_its_device(cpu):
    with pytest.raises(treadle.Unsupported, match="WGSL needs a WebGPU device"):
        treadle.WgslKernel(WGSL, device=cpu)
    with pytest.raises(treadle.Unsupported, match="PTX needs a CUDA device"):
        treadle.PtxKernel(PTX, device=cpu)


def test_cupy_sees_a_view_through_the_cuda_array_interface(cuda):
    cupy = pytest.importorskip("cupy")
    x = treadle.arange(12, dtype="float32", device=cuda).reshape(3, 4) * 2
    outside = cupy.asarray(x.T[1::2])
    assert outside.tolist() == [[2, 10, 18], [6, 14, 22]]
    outside[:] = 0
    cupy.cuda.runtime.deviceSynchronize()
    assert x[0].tolist() == [0, 0, 4, 0]


def test_an_array_with_only_the_cuda_array_interface_is_shared(cuda):
    x = treadle.arange(12, dtype="float32", device=cuda)
    for view in (x.reshape(3, 4), x[1:]):
        holder = SimpleNamespace(__cuda_array_interface__=view.__cuda_array_interface__, owner=view)
        assert treadle.asarray(holder).tolist() == view.tolist()
    treadle.asarray(SimpleNamespace(__cuda_array_interface__=x.__cuda_array_interface__))[2] = -1
    cuda.synchronize()
    assert x[:3].tolist() == [0, 1, -1]


def test_other_devices_have_no_cuda_array_interface(cpu):
    assert not hasattr(treadle.ones(1, device=cpu), "__cuda_array_interface__")
