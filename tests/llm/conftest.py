import json
import shutil

import numpy as np
import pytest

from tests.llm import cases
from tests.llm.vocabularies import CHAT_TEMPLATE, byte_tokenizer


@pytest.fixture(scope="session")
def expected():
    return np.load(cases.DATA / "expected.npz")


@pytest.fixture
def fast_device(device):
    if device.info.is_software:
        pytest.skip("too long for a software driver")
    return device


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Copies a small model, with a tokenizer of single bytes and with some settings changed."""

    def copy(family="llama", generation=None, without=(), **config):
        folder = shutil.copytree(cases.DATA / family, tmp_path_factory.mktemp("llm") / "modèle à moi")
        byte_tokenizer().save(str(folder / "tokenizer.json"))
        (folder / "chat_template.jinja").write_text(CHAT_TEMPLATE)
        for name, changes in ("config.json", config), ("generation_config.json", generation or {}):
            kept = {key: value for key, value in json.loads((folder / name).read_text()).items() if key not in without}
            (folder / name).write_text(json.dumps(kept | changes))
        return folder

    return copy


@pytest.fixture(scope="session")
def trained():
    """The folder of a trained model, by its short name."""
    import huggingface_hub

    def download(name):
        repository = cases.TRAINED[name][0]
        try:
            return huggingface_hub.snapshot_download(
                repository,
                allow_patterns=["config.json", "generation_config.json", "tokenizer*.json", "model.safetensors"],
            )
        except (OSError, huggingface_hub.errors.HfHubHTTPError) as error:
            pytest.skip(f"{repository} could not be downloaded ({type(error).__name__})")

    return download
