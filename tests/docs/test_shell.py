import pytest

from tests.docs.snippets import Setting, snippets_in

SNIPPETS = snippets_in("sh")

# These build, install or test the project. tests/packaging and CI do the same.
ABOUT_THE_PROJECT = {"README-1", "arrays-1", "contributing-1", "devices-1", "models-1", "models-2", "python-1", "web-1"}

TUNE = "treadle tune encoder.onnx --dim batch_size=1 --seconds 1 --dim sequence_length"

SETTINGS = {
    "README-2": Setting(after="test -s results/probabilities.npy"),
    "README-3": Setting(needs="full"),
    "cli-1": Setting(after="test -s results/last_hidden_state.npy"),
    "cli-2": Setting(after="test -s results/logits.npy"),
    "cli-3": Setting(after="grep -q matmul report.txt", changes={"vulkan": "cpu"}),
    "distributed-1": Setting(needs="full"),
    "exporting-1": Setting(needs="full"),
    "hub-1": Setting(needs="full"),
    "language-models-1": Setting(
        needs="full", changes={"treadle serve": "timeout --preserve-status --signal INT 20 treadle serve --port 0"}
    ),
    "native-devices-1": Setting(after="grep -q matmul report.txt", needs="full", changes={"hip": "cpu"}),
    "packages-1": Setting(after="treadle package verify com.acme.Scale", needs="webgpu"),
    "sparse-1": Setting(after="test -s x.mtx && test -s residuals.csv"),
    "tuning-1": Setting(changes={"--seconds 120": "--seconds 2"}),
    "tuning-2": Setting(
        f"{TUNE}=64 --output laptop.json; {TUNE}=999 --output server.json; cp laptop.json app.tuning.json",
        "test $(wc -c <app.json) -gt $(wc -c <laptop.json)",
    ),
}


def test_every_snippet_has_a_setting():
    assert SETTINGS.keys() | ABOUT_THE_PROJECT == SNIPPETS.keys()


@pytest.mark.parametrize("name", SETTINGS)
def test_snippet(name, run, request):
    setting = SETTINGS[name]
    setting.require(request)
    run("bash", "-euc", "\n".join([setting.before, setting.adapt(SNIPPETS[name]), setting.after]))
