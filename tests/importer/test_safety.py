"""Nothing is lost silently, the comparison can fail, and the user's module stays as it was."""

import copy
import random

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.ops import StochasticDepth

import archspec
from archspec.runtime.importer import importing
from tests.importer.models import Custom, Residual, conv


def change_a_slice(x):
    x = x.relu()
    x[:, :2].tanh_()
    return x


def assign_a_slice(x):
    x = x.relu()
    x[:, :2] = 0
    return x


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x

    @staticmethod
    def backward(context, gradient):
        return -gradient


def with_backward_hook():
    layer = conv()
    layer.register_full_backward_hook(lambda *_: None)
    return layer


REFUSED = [
    (nn.PReLU(), "prelu"),
    (nn.PixelShuffle(2), "pixel_shuffle"),
    (nn.AlphaDropout(), "alpha_dropout"),
    (nn.RReLU(), "rrelu"),
    (StochasticDepth(0.5, "batch"), "mul .*random"),
    (nn.Linear(6, 2), "linear .*not the channels"),
    (nn.LayerNorm([4, 6, 6]), "layer_norm"),
    (nn.MaxPool2d(2, dilation=2), "max_pool2d .*dilation"),
    (nn.Softmax(-1), "softmax .*axis -1"),
    (nn.utils.parametrizations.weight_norm(conv()), "conv2d .*weight_norm"),
    (with_backward_hook(), "a backward hook"),
    (lambda m, x: x * 0.5, "mul .*constant"),
    (lambda m, x: x / 255, "div"),
    (lambda m, x: 1 - x, "rsub"),
    (lambda m, x: x + torch.ones(6), "add .*constant"),
    (lambda m, x: x + x.mean((2, 3), keepdim=True), "add .*equal shapes"),
    (lambda m, x: x.mean(0, keepdim=True), "mean"),
    (lambda m, x: x.view(-1, 72), "view .*between the samples"),
    (lambda m, x: x.permute(0, 2, 3, 1).flatten(1), "flatten .*permuted"),
    (lambda m, x: torch.cat([x, x], 2), "cat .*channels"),
    (lambda m, x: x.detach(), "detach"),
    (lambda m, x: torch.no_grad()(F.relu)(x), "relu .*no_grad"),
    (lambda m, x: Reverse.apply(x), "autograd.Function"),
    (lambda m, x: x.relu() if x.sum() > 0 else x, r"bool\(\)"),
    (lambda m, x: torch.from_numpy(x.numpy()), r"numpy\(\)"),
    (lambda m, x: x.relu() if m.training and torch.rand(1) < 0.5 else x, r"bool\(\)"),
    (lambda m, x: x + torch.randn_like(x) if m.training else x.relu(), "add .*random"),
    (lambda m, x: x.relu() if m.training else x.tanh(), "relu .*training and eval"),
    (lambda m, x: F.dropout(x), "dropout .*eval mode too"),
    (lambda m, x: change_a_slice(x).relu(), "in-place"),
    (lambda m, x: assign_a_slice(x), "setitem"),
]


@pytest.mark.parametrize(("part", "message"), REFUSED)
def test_refusal_names_the_operation_and_its_module(part, message):
    model = nn.Sequential()
    model.stem, model.culprit = conv(), part if isinstance(part, nn.Module) else Custom(part)
    with pytest.raises(archspec.ArchspecError, match=f"cannot import .*{message}") as caught:
        archspec.from_torch(model, (4, 6, 6))
    assert f"in culprit ({type(model.culprit).__name__})" in str(caught.value)


def test_python_randomness_is_refused():
    model = Custom(lambda m, x: x if m.training and random.random() < 1e-9 else x.relu())
    with pytest.raises(archspec.ArchspecError, match="random numbers"):
        archspec.from_torch(model, (4,))


def fresh_residuals():
    """Its branches start at zero and its norms alike, which hides most faults."""
    blocks = [Residual(4, 4, 1) for _ in range(3)]
    for block in blocks:
        nn.init.zeros_(block.bn2.weight)
    return nn.Sequential(*blocks)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("{activation: relu}", "{activation: relu6, eps: 0.1}"), ("{activation: relu}", "{}")],
)
def test_the_comparison_catches_a_wrong_spec(monkeypatch, right, wrong):
    write_spec = importing.write_spec
    monkeypatch.setattr(importing, "write_spec", lambda *a: write_spec(*a).replace(right, wrong))
    with pytest.raises(archspec.ArchspecError, match="outputs differ"):
        archspec.from_torch(fresh_residuals(), (4, 6, 6))


def test_the_comparison_catches_swapped_weights(monkeypatch):
    def swapped(*arguments):
        keys = original_keys(*arguments)
        return keys | {key: "0.bn1.weight" for key, own in keys.items() if own == "1.bn1.weight"}

    original_keys = importing.original_keys
    monkeypatch.setattr(importing, "original_keys", swapped)
    with pytest.raises(archspec.ArchspecError, match="outputs differ"):
        archspec.from_torch(fresh_residuals(), (4, 6, 6))


def test_a_constant_output_proves_nothing():
    with pytest.raises(archspec.ArchspecError, match="same output for every input"):
        archspec.from_torch(nn.Sequential(nn.Linear(3, 1), nn.Softmax(1)), (3,))


def test_the_module_and_the_random_state_are_unchanged():
    model = fresh_residuals().double()
    model[1].eval()
    before, state = copy.deepcopy(model), torch.get_rng_state()
    with torch.inference_mode():
        net = archspec.from_torch(model, (4, 6, 6))
    assert torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(model.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert [part.training for part in model.modules()] == [p.training for p in before.modules()]
    assert all(tensor.requires_grad for tensor in model.parameters())
    for ours, own in zip(net.weights.tensors.values(), model.state_dict().values(), strict=True):
        assert torch.equal(ours, own.to(ours.dtype))


def test_wrappers_and_lazy_layers():
    model = nn.Sequential(nn.LazyConv2d(2, 3), nn.Flatten(), nn.LazyLinear(3))
    net = archspec.from_torch(nn.DataParallel(model), (1, 4, 4), name='<a> & "b": {c}')
    assert (net.params, net.name) == (20 + 27, '<a> & "b": {c}')
    assert model[0].has_uninitialized_params()


def test_frozen_norms_are_reported():
    with pytest.warns(UserWarning, match="does not freeze weight, bias"):
        archspec.from_torch(nn.BatchNorm1d(3).requires_grad_(False), (3,))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((3, 6, 6), r"fails on .* \[3, 6, 6\], in 0 \(Conv2d\)"),
        ((1, 4, 6, 6), "without the batch"),
        (torch.zeros(1, 4, 6, 6), "is a tensor"),
        ((4, 0, 6), "one to four sizes"),
        ((), "one to four sizes"),
        ((4, 10**9, 10**9), "has over"),
    ],
)
def test_bad_shapes(shape, message):
    with pytest.raises(archspec.ArchspecError, match=message):
        archspec.from_torch(nn.Sequential(conv()), shape)
