"""Where weights come from: files, runs, and caches and a loopback server filled by the tests."""

import argparse
import functools
import hashlib
import json
import re
import socket
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save, save_file
from torchvision import models

import archspec
from archspec import ArchspecError, read_weights
from archspec.files import write_file
from tests.calibration import assert_same_logits, calibrated_torchvision, sample_inputs

STATE = {"fc1.weight": torch.arange(6.0).reshape(2, 3), "fc1.bias": torch.ones(2)}
TIMM_CONFIG = {
    "num_classes": 2,
    "label_names": ["ant", "bee"],
    "pretrained_cfg": {"mean": [0.4], "std": [0.2], "crop_pct": 0.9, "interpolation": "bicubic"},
}
COMMIT = "a" * 40


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Empty caches, and no way to any host but this one."""
    resolve = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test reached for {host}")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


def is_the_state(weights):
    tensors = weights.tensors
    return tensors.keys() == STATE.keys() and all(torch.equal(tensors[k], STATE[k]) for k in STATE)


def refusal(source):
    with pytest.raises(ArchspecError) as caught:
        read_weights(source)
    return str(caught.value)


SAVERS = {
    "safetensors": lambda file: save_file(STATE, file),
    "state dict": lambda file: torch.save(STATE, file),
    "before 1.6": lambda file: torch.save(STATE, file, _use_new_zipfile_serialization=False),
    "lightning": lambda file: torch.save({"epoch": 3, "state_dict": STATE}, file),
    "any key": lambda file: torch.save({"g": STATE, "optimizer": {"state": {0: STATE}}}, file),
    "arguments": lambda file: torch.save({"model": STATE, "args": argparse.Namespace(a=1)}, file),
    "compiled": lambda file: torch.save({f"_orig_mod.{k}": t for k, t in STATE.items()}, file),
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("name", ["poids é.pth", "w.safetensors"])
def test_files_as_people_save_them(tmp_path, saver, name):
    SAVERS[saver](tmp_path / name)
    weights = read_weights(tmp_path / name)
    assert is_the_state(weights)
    assert (weights.mean, weights.crop_fraction, weights.classes) == (None, 1, ())


def test_two_sets_of_weights_are_chosen_aloud_or_not_at_all(tmp_path):
    torch.save({"ema": {"x": torch.ones(1)}, "model": STATE}, tmp_path / "a.pt")
    weights = read_weights(tmp_path / "a.pt")
    assert is_the_state(weights)
    assert weights.notes == ("read the file's model, not its ema",)
    torch.save({"student": STATE, "teacher": STATE}, tmp_path / "b.pt")
    assert "several sets of weights: student, teacher" in refusal(tmp_path / "b.pt")


def test_a_pickle_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    torch.save({"state_dict": STATE, "more": Touch()}, tmp_path / "a.pt")
    assert "could run code" in refusal(tmp_path / "a.pt")
    assert not (tmp_path / "touched").exists()
    torch.save(torch.nn.Linear(3, 2), tmp_path / "whole.pt")
    assert "torch.save(model.state_dict()" in refusal(tmp_path / "whole.pt")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "cut short"),
        (save(STATE)[:-4], "cut short"),
        (b"<!DOCTYPE html>", "neither safetensors nor"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x89HDF\r\n\x1a\n", "Keras"),
        (save({}), "no mapping of names to tensors"),
    ],
    ids=["empty", "cut", "page", "pointer", "keras", "no tensors"],
)
def test_other_files_are_named(tmp_path, content, cause):
    (tmp_path / "w.pt").write_bytes(content)
    assert cause in refusal(tmp_path / "w.pt")


@settings(max_examples=60)
@given(saver=st.sampled_from(list(SAVERS)), kept=st.floats(0, 0.99))
def test_any_file_cut_short_gives_our_error(tmp_path, saver, kept):
    SAVERS[saver](file := tmp_path / "w.pt")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert "cut short" in refusal(file)


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("wieghts.pt", "did you mean weights.pt?"),
        ("timm/resnet18.a1_in1k", "did you mean hf:timm/resnet18.a1_in1k?"),
        ("https://huggingface.co/me/net", "did you mean hf:me/net?"),
        ("resnet18", "torchvision:NAME"),
        (".", "has no weights.safetensors"),
        ("torchvision:resnet_18", "did you mean torchvision:resnet18?"),
        ("torchvision:resnet18.v9", "it has IMAGENET1K_V1"),
        ("hf:resnet18", "write hf:OWNER/REPO"),
        ("hf:me/net", "not in the cache"),
    ],
)
def test_sources_that_are_not_there(tmp_path, monkeypatch, source, hint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights.pt").touch()
    assert hint in refusal(source)


def test_a_run_gives_its_weights_settings_and_classes(tmp_path):
    network = archspec.loads("input: [3]\nlayers: [fc: 2]\nweight_names: {fc1: head}")
    samples = np.random.default_rng(0).normal(5, 2, (40, 3)).astype("float32")
    data = (samples, np.where(samples[:, 0] > 5, "high", "low"))
    run = archspec.train(network, data, out=tmp_path / "run", epochs=1, quiet=True)
    for source in (run.path, run.path / "weights.safetensors"):
        weights = read_weights(source)
        assert (weights.classes, weights.from_run) == (("high", "low"), True)
        assert weights.mean == pytest.approx(samples.mean(0), abs=0.5)
        assert torch.equal(network.to_torch(source).fc1.weight, run.module.fc1.weight)
    (run.path / "run.json").write_text("{")
    assert "run.json is damaged" in refusal(run.path)


def in_torch_cache(published, state):
    file = Path(torch.hub.get_dir(), "checkpoints", published.url.rpartition("/")[2])
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, file)
    return file


def test_torchvision_versions_have_their_own_settings():
    in_torch_cache(models.ResNet50_Weights.IMAGENET1K_V1, STATE)
    file = in_torch_cache(models.ResNet50_Weights.IMAGENET1K_V2, STATE)
    assert read_weights("torchvision:resnet50.imagenet1k_v1").crop_fraction == 224 / 256
    for weights in map(read_weights, ("torchvision:resnet50", file)):
        assert (weights.mean, weights.std) == ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        assert (weights.crop_fraction, weights.classes[1]) == (224 / 232, "goldfish")


def test_torchvision_weights_without_classes():
    in_torch_cache(models.VGG16_Weights.IMAGENET1K_FEATURES, STATE)
    assert read_weights("torchvision:vgg16.IMAGENET1K_FEATURES").classes == ()


@torch.no_grad()
def test_googlenets_settings_stand_in_for_its_input_transform():
    published, pixels = models.GoogLeNet_Weights.DEFAULT, sample_inputs((3, 64, 64)).sigmoid()
    preset = published.transforms()

    def normalised(settings):
        mean, std = (torch.tensor(v).view(3, 1, 1) for v in (settings.mean, settings.std))
        return (pixels - mean) / std

    reference = calibrated_torchvision("googlenet", normalised(preset), transform_input=True)
    in_torch_cache(published, reference.state_dict())
    weights = read_weights("torchvision:googlenet")
    logits = archspec.load("googlenet").to_torch(weights).eval()(normalised(weights))
    torch.testing.assert_close(logits, reference(normalised(preset)), rtol=0, atol=1e-3)


def test_densenets_published_spelling():
    inputs = sample_inputs((3, 64, 64))
    reference = calibrated_torchvision("densenet121", inputs)
    old = {
        re.sub(r"(denselayer\d+\.[a-z]+)(\d)", r"\1.\2", key): tensor
        for key, tensor in reference.state_dict().items()
        if "num_batches" not in key
    }
    assert "features.denseblock1.denselayer1.norm.1.weight" in old
    in_torch_cache(models.DenseNet121_Weights.DEFAULT, old)
    module = archspec.load("densenet121").to_torch("torchvision:densenet121")
    assert_same_logits(module, reference, inputs)


def test_a_download_is_checked_kept_and_silent_on_standard_output(tmp_path, monkeypatch, capsys):
    content = save(STATE)
    name = f"net-{hashlib.sha256(content).hexdigest()[:8]}.pth"
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        monkeypatch.setattr(models.ResNet18_Weights.DEFAULT.value, "url", url)
        assert "404" in refusal("torchvision:resnet18")
        (tmp_path / name).write_bytes(content[:-1])
        assert "invalid hash" in refusal("torchvision:resnet18")
        (tmp_path / name).write_bytes(content)
        assert is_the_state(read_weights("torchvision:resnet18"))
        server.shutdown()
    assert is_the_state(read_weights("torchvision:resnet18"))
    assert capsys.readouterr().out == ""


def in_hub_cache(tmp_path, files, absent=()):
    repository = tmp_path / "hub" / "models--me--net"
    write_file(repository / "refs" / "main", COMMIT)
    for name, content in files.items():
        write_file(repository / "snapshots" / COMMIT / name, content)
    for name in absent:
        write_file(repository / ".no_exist" / COMMIT / name, b"")
    return repository / "snapshots" / COMMIT


def test_a_timm_repository_or_its_folder(tmp_path):
    files = {"model.safetensors": save(STATE), "config.json": json.dumps(TIMM_CONFIG)}
    folder = in_hub_cache(tmp_path, files)
    for source in ("hf:me/net", f"hf:me/net@{COMMIT}", "hf:me/net/model.safetensors", folder):
        weights = read_weights(source)
        assert is_the_state(weights)
        assert weights[2:7] == ((0.4,), (0.2,), 0.9, "bicubic", ("ant", "bee"))


def test_a_repository_with_an_older_file_and_no_settings(tmp_path):
    absent = ["config.json", "model.safetensors", "other.pt"]
    torch.save(STATE, tmp_path / "w.pt")
    in_hub_cache(tmp_path, {"pytorch_model.bin": (tmp_path / "w.pt").read_bytes()}, absent)
    weights = read_weights("hf:me/net")
    assert is_the_state(weights)
    assert weights.mean is None
    assert "has no other.pt" in refusal("hf:me/net/other.pt")
