"""Cancelling a run, and Ctrl-C."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import treadle
from tests.support.models import parse

# It ends only when x is 0. Nothing needs reading from the device in the second.
COUNT_DOWN = parse("""
    g (float x) => (float y) <float one = {1}, float zero = {0}, bool yes = {1}> {
        y = Loop("", yes, x) <body = body (int64 i, bool go, float left) => (bool more, float next) {
            next = Sub(left, one)
            done = Equal(next, zero)
            more = Not(done)
        }>
    }""")
FOREVER = parse("""
    g (float x) => (float y) {
        y = Loop("", "", x) <body = body (int64 i, bool go, float value) => (bool go, float next) { next = Sin(value) }>
    }""")

PYTHON = """
import sys, treadle
model = treadle.Model(sys.argv[1], "cpu")
try:
    print("x is -1", file=sys.stderr, flush=True)
    model.run({"x": -1})
except KeyboardInterrupt:
    print(model.run({"x": 3})["y"].numpy())
"""


def test_another_thread_cancels_a_run_and_the_model_still_works(device):
    model, stop = treadle.Model(COUNT_DOWN, device), threading.Event()
    assert model.run({"x": 3})["y"].numpy() == 0
    with ThreadPoolExecutor() as pool:
        endless = pool.submit(model.run, {"x": -1}, cancelled=stop.is_set)
        try:
            # This thread gets to run only because the other has let go of the interpreter.
            time.sleep(0.1)
            assert model.run({"x": 5})["y"].numpy() == 0
            assert not endless.done()
        finally:
            stop.set()
        with pytest.raises(treadle.Cancelled):
            endless.result(timeout=30)
    assert model.run({"x": 4})["y"].numpy() == 0


def test_terminate_stops_a_sessions_run():
    options = treadle.RunOptions()
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    with pytest.raises(treadle.Cancelled):
        treadle.InferenceSession(COUNT_DOWN, device="cpu").run(None, {"x": -1}, options)


def test_a_loop_that_never_reads_from_the_device_can_be_cancelled(device):
    deadline = time.monotonic() + 0.2
    with pytest.raises(treadle.Cancelled):
        treadle.Model(FOREVER, device).run({"x": 1}, cancelled=lambda: time.monotonic() > deadline)
    device.synchronize()


def test_a_long_run_on_the_cpu_stops_between_kernels(cpu):
    layers = "\n".join(f"x{i + 1} = MatMul(x{i}, x0)" for i in range(200))
    model = treadle.Model(parse(f"g (float[n, n] x0) => (float[n, n] x200) {{ {layers} }}"), cpu)
    inputs, answers = {"x0": np.eye(768, dtype=np.float32)}, iter([False, True])
    model.steps(inputs)
    with pytest.raises(treadle.Cancelled):
        model.run(inputs, cancelled=lambda: next(answers))


def interrupt(*command):
    """Presses Ctrl-C soon after the first message."""
    with subprocess.Popen(
        ["env", "--default-signal=INT", *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stderr.readline().startswith("x is")
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            return process.communicate(timeout=30)[0], process.returncode
        finally:
            process.kill()


def test_ctrl_c_raises_keyboard_interrupt_in_python(tmp_path):
    (tmp_path / "model.onnx").write_bytes(COUNT_DOWN)
    assert interrupt(sys.executable, "-c", PYTHON, tmp_path / "model.onnx") == ("0.0\n", 0)


def test_ctrl_c_ends_the_command(build, tmp_path):
    (tmp_path / "model.onnx").write_bytes(FOREVER)
    command = build / "bin/treadle", "run", tmp_path / "model.onnx", "--random", "--device", "cpu"
    assert interrupt(*command) == ("", -signal.SIGINT)
