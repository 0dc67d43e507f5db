"""Folding changes how a spec reads, and never what it computes."""

import random

import pytest
import torch
from torch import nn
from torchvision.ops import StochasticDepth

from tests.importer.models import Custom, Residual, UNet, conv, import_and_compare, layer_lines


def test_residual_stages_repeat():
    model = nn.Sequential()
    model.stage1 = nn.Sequential(Residual(4, 4, 1), Residual(4, 4, 1))
    model.stage2 = nn.Sequential(Residual(4, 8, 2), Residual(8, 8, 1), Residual(8, 8, 1))
    net = import_and_compare(model, (4, 8, 8))
    assert layer_lines(net) == [
        "residual: {name: stage1, repeat: 2, out: 4}",
        "residual: {name: stage2, repeat: 3, out: 8, first: {stride: 2}}",
    ]
    assert net.weights.tensors.keys() == model.state_dict().keys()


def test_unet_has_blocks_with_two_inputs():
    net = import_and_compare(UNet(), (1, 16, 16))
    assert "inputs: [input, skip]" in net.text
    assert len(net.text.splitlines()) < 45


@pytest.mark.parametrize("name", ["relu", "input", "from", "prev", "Größe", "_x", "null", "a b"])
def test_awkward_module_names(name):
    def forward(m, x):
        return (y := getattr(m, name)(x)) + y.tanh()

    block = type(name, (Custom,), {})
    model = nn.Sequential(*(block(forward, **{name: conv()}) for _ in range(4)))
    assert "repeat: 4" in import_and_compare(model, (4, 6, 6)).text


class Variable(nn.Module):
    """A block in which anything may differ from one instance to the next."""

    def __init__(self, channels, pick):
        super().__init__()
        self.out = pick([channels, channels, 4, 8])
        hidden, kernel = pick([channels, 2 * channels, 6]), pick([1, 3, 3])
        activation = pick([nn.ReLU(), nn.ReLU(), nn.LeakyReLU(0.2), nn.Identity()])
        layers = [nn.Conv2d(channels, hidden, 1), activation] * (hidden != channels)
        groups = pick([1, 2, hidden])
        layers.append(nn.Conv2d(hidden, hidden, kernel, padding=kernel // 2, groups=groups))
        layers += [nn.BatchNorm2d(hidden, eps=pick([1e-5, 1e-3]))] * pick([0, 1, 1])
        layers += [nn.Tanh(), nn.Conv2d(hidden, self.out, 1, bias=pick([True, False]))]
        self.body = nn.Sequential(*layers, StochasticDepth(pick([0.0, 0.1, 0.2, 0.3]), "row"))
        self.shortcut = nn.Identity() if channels == self.out else nn.Conv2d(channels, self.out, 1)
        self.merge = pick([torch.add, torch.add, torch.add, torch.sub, None])

    def forward(self, x):
        return self.merge(self.shortcut(x), self.body(x)) if self.merge else self.body(x)


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize("seed", range(25))
def test_random_blocks_keep_outputs_and_drop_rates(seed):
    generator = random.Random(seed)
    torch.manual_seed(seed)
    blocks, channels = [], 4
    for _ in range(generator.randint(2, 5)):
        choices = generator.random()
        for _ in range(generator.randint(1, 3)):
            block = Variable(channels, random.Random(choices).choice)
            block.shortcut = block.shortcut if block.merge else None
            blocks.append(block)
            channels = block.out
    net = import_and_compare(nn.Sequential(*blocks), (4, 5, 5))
    rates = [layer.layer.p for layer in net.layers if layer.kind == "drop_path"]
    assert rates == pytest.approx([block.body[-1].p for block in blocks if block.body[-1].p])
