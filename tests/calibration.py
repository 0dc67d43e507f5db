"""Reference models whose logits depend on every layer, so that comparing them can fail.

A freshly initialised deep network gives nearly the same logits for every input, and all of its
norm layers are alike: a wrong network, or two swapped layers, would pass.
"""

import torch
from torch import nn

_NORMS = (nn.modules.batchnorm._BatchNorm, nn.LayerNorm, nn.GroupNorm)


def sample_inputs(shape=(3, 224, 224), count=2, seed=0):
    """Noise with its own brightness and contrast in each sample and channel."""
    generator = torch.Generator().manual_seed(seed)
    each_channel = (count, shape[0], *[1] * (len(shape) - 1))
    contrast = 0.5 + torch.rand(each_channel, generator=generator)
    brightness = torch.randn(each_channel, generator=generator)
    return torch.randn(count, *shape, generator=generator) * contrast + brightness


@torch.no_grad()
def calibrate(model, inputs):
    """Draw scales and biases, fit batch norm to `inputs`, and return the model in eval mode."""
    for name, parameter in model.named_parameters():
        if name.endswith(("layer_scale", "gamma")):
            parameter.uniform_(0.5, 1)
        elif name.endswith("bias"):
            parameter.uniform_(-0.1, 0.1)
    norms = [layer for layer in model.modules() if isinstance(layer, _NORMS)]
    for norm in norms:
        if norm.weight is not None:
            norm.weight.uniform_(0.5, 1)
    momenta = {norm: norm.momentum for norm in norms if hasattr(norm, "momentum")}
    model.eval()  # dropout and stochastic depth stay off
    for norm in momenta:
        norm.reset_running_stats()
        norm.momentum = None
        norm.train()
    if momenta:
        model(inputs)
    for norm, momentum in momenta.items():
        norm.momentum = momentum
    return model.eval()


def calibrated_torchvision(name, inputs, **options):
    """torchvision's model with seeded, calibrated weights. Nothing is downloaded."""
    from torchvision.models import get_model

    if name == "googlenet":
        options = {"aux_logits": False, "init_weights": False} | options
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return calibrate(get_model(name, **options), inputs)


@torch.no_grad()
def assert_same_logits(module, reference, inputs, tolerance=1e-4):
    expected = reference.eval()(inputs)
    assert (expected[0] - expected[1]).abs().max() > 0.01, "the comparison could not fail"
    torch.testing.assert_close(module.eval()(inputs), expected, rtol=0, atol=tolerance)
