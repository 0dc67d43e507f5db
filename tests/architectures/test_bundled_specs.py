"""What holds for every bundled spec, and what the small ones promise in their comments."""

import pytest
import torch

import archspec
from archspec.emit.pytorch import pytorch_source
from archspec.language.sources import bundled_specs

NOT_CLASSIFIERS = {"autoencoder", "edges", "siamese"}
SMALL = ["autoencoder", "cifar_small", "fashion_small", "resnet18_cifar", "siamese", "signal_1d"]


@pytest.mark.parametrize("name", bundled_specs())
def test_no_warnings(name):
    assert archspec.load(name).diagnostics == ()


@pytest.mark.parametrize("name", sorted(bundled_specs().keys() - NOT_CLASSIFIERS))
def test_classes_sets_the_output(name):
    network = archspec.load(name, classes=7)
    assert network.layers[-1].shape[0] == 7
    assert not network.diagnostics


@pytest.mark.parametrize("name", [*SMALL, "unet"])
def test_every_weight_gets_a_gradient(name):
    torch.manual_seed(0)
    network = archspec.load(name)
    module = network.to_torch()
    output = module(*(torch.randn(2, *node.shape) for node in network.graph.inputs))
    assert output.shape[1:] == network.layers[-1].shape
    output.square().sum().backward()
    assert all(parameter.grad is not None for parameter in module.parameters())
    assert sum(parameter.numel() for parameter in module.parameters()) == network.params


def test_siamese_gives_the_same_answer_in_either_order():
    module, (left, right) = archspec.load("siamese").to_torch(), torch.randn(2, 3, 1, 28, 28)
    assert torch.equal(module(left, right), module(right, left))
    assert not torch.equal(module(left, right), module(left, left))


def test_signal_weights_suit_any_length():
    assert archspec.load("signal_1d", input=[3, 1001]).params == archspec.load("signal_1d").params


def test_resnet50_exports_in_under_120_lines():
    assert len(pytorch_source(archspec.load("resnet50").graph).splitlines()) < 120
