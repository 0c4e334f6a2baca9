import json
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pytest

import treadle
from tests.support.models import DIGITS, parse, relative_error, run_in_onnx_runtime
from treadle._tuning import Launch

MODEL = DIGITS / "model.onnx"
IMAGES = np.load(DIGITS / "images.npy")


@pytest.fixture
def file(tmp_path: Path) -> Iterator[Path]:
    yield tmp_path / "réglages 1.json"
    treadle.Tuning().use()


def choices_of(model: treadle.Model, batch: int) -> list[tuple[str, str]]:
    steps = model.steps({"images": IMAGES[:batch]})
    choices = [choice for step in steps for choice in step.choices]
    return [(f"{choice.variant}:{choice.configuration}".rstrip(":"), choice.source) for choice in choices]


def test_a_tuned_model_is_right_and_a_finished_search_is_not_repeated(device: treadle.Device, file: Path) -> None:
    model, inputs = treadle.Model(MODEL, device), {"images": IMAGES[:8]}
    seen: list[treadle.TuningProgress] = []
    report = treadle.tune_model(model, inputs, file, seconds=3 if device.info.is_software else 60, progress=seen.append)
    assert report.rejected == []
    assert {"conv", "matmul"} <= {tuned.problem.split()[0] for tuned in report.problems}
    assert [progress.candidates_done for progress in seen] == list(range(1, report.candidates_tried + 1))

    treadle.Tuning.load(file).use()
    assert {(tuned.choice, "tuned") for tuned in report.problems} <= set(choices_of(model, 8))
    expected = run_in_onnx_runtime(str(MODEL), inputs)["probabilities"]
    assert relative_error(model.run(inputs)["probabilities"].numpy(), expected) < 1e-5
    if not device.info.is_software:
        assert treadle.tune_model(model, inputs, file).candidates_tried == 0


def test_a_choice_holds_for_its_bucket_whatever_ran_before(cpu: treadle.Device, file: Path) -> None:
    linear = parse("""linear (float[rows, 24] x, float[24, 40] w) => (float[rows, 40] y) { y = MatMul(x, w) }""")
    model = treadle.Model(linear, cpu)

    def inputs(rows: int) -> dict[str, np.ndarray]:
        return {"x": np.ones((rows, 24), np.float32), "w": np.ones((24, 40), np.float32)}

    def variant(rows: int) -> str:
        return model.steps(inputs(rows))[0].choices[0].variant

    treadle.tune_routine(lambda: model.run(inputs(50)), file)
    table = json.loads(file.read_text())
    (problems,) = table["devices"].values()
    entry = problems["matmul f32/1 f32/1 f32/1 batch=1 m<=64 n=40 k=24"]
    entry["choice"] = next(name for name in entry["tried"] if name.startswith("plain"))
    assert variant(50) == "simd"
    treadle.Tuning.parse(json.dumps(table)).use()
    assert [variant(rows) for rows in (32, 33, 65, 64, 50)] == ["simd", "plain", "simd", "plain", "plain"]
    np.testing.assert_array_equal(model.run(inputs(33))["y"], np.full((33, 40), 24))


def test_array_expressions_are_tuned_and_follow_the_tuning(cpu: treadle.Device, file: Path) -> None:
    a, b = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    x, y = treadle.as_tensor(a, cpu), treadle.as_tensor(b, cpu)

    def product() -> treadle.Tensor:
        return (x @ y) * 0.75

    report = treadle.tune_routine(lambda: treadle.eval(product()), file)
    assert report.rejected == [] and report.problems[0].problem.endswith("m=64 n=64 k=64")
    assert "(tuned)" not in treadle.inspect(product())
    treadle.Tuning.load(file).use()
    assert "(tuned)" in treadle.inspect(product())
    assert relative_error(product().numpy(), a @ b * 0.75) < 1e-6


def test_tunes_among_python_launches(cpu: treadle.Device, file: Path) -> None:
    negate = treadle.Model(parse("negate (float[n] x) => (float[n] y) { y = Neg(x) }"), cpu)
    x = treadle.as_tensor(np.arange(1 << 16, dtype=np.float32), cpu)

    def build(configuration: Mapping[str, int]) -> Launch:
        if configuration["times"] == 0:
            raise treadle.Unsupported("not even once")

        def launch() -> list[treadle.Tensor]:
            y = x
            for _ in range(configuration["times"]):
                y = negate.run({"x": y})["y"]
            return [y]

        return launch

    configurations = [{"times": times} for times in (101, 2, 0, 1)]
    report = treadle.tune_kernel(cpu, "negate", configurations, build, file)
    assert [rejected.candidate for rejected in report.rejected] == ["times=2", "times=0"]
    treadle.Tuning.load(file).use()
    assert treadle.tuned_configuration(cpu, "negate", configurations) == {"times": 1}


def test_a_killed_search_resumes(cpu: treadle.Device, file: Path) -> None:
    script = """if True:
        import os, signal, sys, numpy, treadle
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # so that a batch is two candidates
        def die(progress):
            if progress.candidates_done == 3:
                os.kill(os.getpid(), signal.SIGKILL)
        inputs = {"images": numpy.zeros((8, 1, 8, 8), "float32")}
        treadle.tune_model(treadle.Model(sys.argv[1], "cpu,threads=1"), inputs, sys.argv[2], progress=die)"""
    assert subprocess.run([sys.executable, "-c", script, MODEL, file]).returncode == -signal.SIGKILL

    def tried() -> int:
        return sum(tuned.candidates_tried - 1 for tuned in treadle.Tuning.load(file).problems())

    assert tried() == 2
    report = treadle.tune_model(treadle.Model(MODEL, "cpu,threads=1"), {"images": IMAGES[:8]}, file)
    assert report.candidates_left == 0 and tried() == 2 + report.candidates_tried


def test_commands(build: Path, file: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def command(*words: str | Path) -> list[str | Path]:
        return [build / "bin/treadle", *words, "--device=cpu", "--json"]

    batch = treadle.Model(MODEL, "cpu").inputs[0].shape[0]  # type: ignore[index]
    writers = [
        subprocess.Popen(
            command("tune", MODEL, f"--dim={batch}={size}", "-o", file, "--progress"),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        for size in (2, 3)
    ]
    found = set()
    for writer in writers:
        output, messages = writer.communicate(timeout=120)
        assert writer.returncode == 0 and b"tuning [" + b"#" * 30 + b"]" in messages
        found |= {tuned["problem"] for tuned in json.loads(output)["problems"]}
    assert {tuned.problem for tuned in treadle.Tuning.load(file).problems()} == found

    merged = tmp_path / "merged.json"
    subprocess.check_output(command("tuning", file, Path(__file__).parent / "data/version1.json", "-o", merged))
    assert len(json.loads(subprocess.check_output(command("tuning", merged)))) == len(found) + 3

    def is_tuned(*options: str | Path) -> bool:
        return b'"tuned"' in subprocess.check_output(command("inspect", MODEL, f"--dim={batch}=2", *options))

    assert not is_tuned() and is_tuned("--tuning", merged)
    monkeypatch.setenv("TREADLE_TUNING", str(merged))
    assert is_tuned()
    merged.write_text("{")
    refused = subprocess.run(command("inspect", MODEL), capture_output=True, text=True)
    assert refused.returncode == 1 and f"TREADLE_TUNING: {merged}: this is not a tuning file" in refused.stderr
