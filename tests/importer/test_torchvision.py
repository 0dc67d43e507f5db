"""torchvision's classifiers, against their own counts and calibrated logits."""

import warnings

import pytest
import torch
from torchvision import models

import archspec
from tests.calibration import assert_same_logits, calibrated_torchvision, sample_inputs

TRANSFORMERS = ("vit_", "swin_", "maxvit_")
CONVOLUTIONAL = [name for name in models.list_models(models) if not name.startswith(TRANSFORMERS)]
DROPPING = ("Dropout", "StochasticDepth", "DropPath")


def drop_rates(layers):
    rates = (layer.p for layer in layers if type(layer).__name__ in DROPPING)
    return [rate for rate in rates if rate]


def imported(name, size=64):
    options = {"aux_logits": False, "init_weights": False} if name == "inception_v3" else {}
    size = 139 if name == "inception_v3" else size
    inputs = sample_inputs((3, size, size), count=4)
    original = calibrated_torchvision(name, inputs, **options)
    if name == "alexnet":  # with no batch norm, its default weights all but erase the input
        for weight in (tensor for tensor in original.parameters() if tensor.ndim > 1):
            torch.nn.init.kaiming_normal_(weight, generator=torch.Generator().manual_seed(0))
    ran = set()
    for layer in original.modules():
        layer.register_forward_pre_hook(lambda layer, _: ran.add(layer))
    with warnings.catch_warnings(action="ignore"):  # about these hooks
        net = archspec.from_torch(original, (3, size, size))
    ours = net.to_torch(net.weights)
    assert not net.diagnostics
    assert net.params == sum(tensor.numel() for tensor in original.parameters())
    ran.clear()
    assert_same_logits(ours, original, inputs)
    # EfficientNet builds stochastic depth for blocks that never call it.
    called = [layer for layer in original.modules() if layer in ran]
    assert drop_rates(ours.modules()) == pytest.approx(drop_rates(called), rel=1e-5)
    return net, original


def test_resnet50_is_short_and_has_torchvisions_keys():
    net, original = imported("resnet50", 48)
    assert net.params == 25_557_032
    assert len(net.text.splitlines()) < 80
    assert list(net.weights.tensors) == list(original.state_dict())
    assert "- bottleneck: {name: layer3, repeat: 6, width: 256, first: {stride: 2}}" in net.text
    assert "if: $stride > 1 or $in != $width * 4" in net.text
    assert net.with_vars(input=[3, 224, 224]).macs == 4_089_184_256


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("efficientnet_b0", "repeat: 3, out: 112, drop: ($i + 8) / 80"),
        ("shufflenet_v2_x0_5", "channels: [$in // 2, $in]"),
        ("squeezenet1_1", "out: $classes"),
    ],
)
def test_folded_as_a_person_would(name, line):
    net, _ = imported(name, 48)
    assert line in net.text
    assert len(net.text.splitlines()) < 60


@pytest.mark.slow
@pytest.mark.parametrize("name", CONVOLUTIONAL)
def test_every_convolutional_classifier(name):
    imported(name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["vit_b_32", "swin_t", "maxvit_t"])
def test_transformers_are_refused_by_name(name):
    with pytest.raises(archspec.ArchspecError, match=r"cannot import \w+ in \S+"):
        archspec.from_torch(models.get_model(name), (3, 224, 224))
