from pathlib import Path

import pytest

import archspec
from tests.training.toys import CLASSIFIER, write_stripes


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    """The words that train the toy classifier on the CPU, in the current folder."""
    Path("net.yaml").write_text(CLASSIFIER)
    write_stripes("stripes.npz")
    return ["train", "net.yaml", "--data", "stripes.npz", "--device", "cpu"]


@pytest.fixture
def train():
    def run(text, data, **settings):
        return archspec.train(archspec.loads(text), data, quiet=True, device="cpu", **settings)

    return run
