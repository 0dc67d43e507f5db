"""Every bundled spec, through the files that a user gets."""

import runpy
import subprocess
import sys

import pytest
import torch

import archspec
from archspec.language.sources import bundled_specs
from archspec.runtime.keras_weights import copy_weights, run_keras
from archspec.runtime.onnx_file import checked_onnx, open_onnx, run_onnx
from tests.export import cases


def specs(*quick):
    slow = pytest.mark.slow
    return [name if name in quick else pytest.param(name, marks=slow) for name in bundled_specs()]


SMALL = specs("lenet5_rgb", "edges", "resnet18_cifar", "siamese", "signal_1d", "autoencoder")


def compare(net, module, exported):
    inputs = cases.random_inputs(net, 4)  # those that batch norm was fitted to
    with torch.no_grad():
        expected = module(*inputs)
    assert (expected[0] - expected[1:]).abs().max() > 0.01, "the comparison could not fail"
    difference = (torch.as_tensor(exported(inputs)[0]) - expected).abs().max().item()
    print(f"{net.name}: {difference:.1e} on outputs up to {expected.abs().max():.1f}")
    assert difference <= 1e-4


def test_the_sources_pass_ruff(tmp_path):
    for name in bundled_specs():
        for framework in ("pytorch", "keras"):
            archspec.export(archspec.load(name), tmp_path / f"{name}_{framework}.py", framework)
    every = cases.side_by_side(cases.INPUTS[2], cases.LAYERS[2])
    archspec.export(every, tmp_path / "every_layer.py", "keras")
    rules = ["--isolated", "--no-cache", "--select", "B,E,F,I,UP,W"]
    result = subprocess.run(
        [sys.executable, "-m", "ruff", "check", *rules, tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


def test_resnet50_in_keras_is_one_function_and_loops():
    source = archspec.load("resnet50").to_source("keras")
    assert len(source.splitlines()) < 120
    assert (source.count("def "), source.count("for i in")) == (2, 4)


@pytest.mark.parametrize("name", SMALL)
def test_pytorch_gives_the_very_same_outputs(name, tmp_path):
    net = archspec.load(name)
    (file,) = archspec.export(net, tmp_path / "model.py", "pytorch")
    module, exported = cases.telling_module(net), runpy.run_path(str(file))["Model"]().eval()
    exported.load_state_dict(module.state_dict())
    inputs = cases.random_inputs(net, 2)
    with torch.no_grad():
        assert torch.equal(exported(*inputs), module(*inputs))
    assert "archspec" not in file.read_text("utf-8")


@pytest.mark.parametrize("name", SMALL)
def test_keras(name, tmp_path):
    net = archspec.load(name)
    (file,) = archspec.export(net, tmp_path / "model.py", "keras")
    module, model = cases.telling_module(net), runpy.run_path(str(file))["build_model"]()
    assert model.count_params() == net.params + net.graph.statistics
    copy_weights(net.graph, module, model)
    compare(net, module, lambda inputs: run_keras(model, inputs))


@pytest.mark.parametrize("name", specs("autoencoder", "siamese"))
def test_onnx(name):
    net = archspec.load(name)
    module = cases.telling_module(net)
    session = open_onnx(checked_onnx(net, module, {})[0])
    compare(net, module, lambda inputs: run_onnx(session, inputs))
