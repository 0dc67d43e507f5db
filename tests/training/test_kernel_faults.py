"""Shapes on which PyTorch's float32 CPU kernels go wrong, against its float64 ones."""

from copy import deepcopy

import numpy as np
import pytest
import torch

import archspec
from archspec.runtime.rewrites import FastForward, Program
from archspec.training.devices import place
from archspec.training.kernel_faults import around_faulty_kernels

COLUMN = "conv: {out: 16, kernel: [3, 7], stride: [1, 2], padding: [1, 0]}"


@pytest.mark.parametrize(
    ("shape", "layer"),
    [
        ([1, 7, 6, 6], "conv: {out: 16, kernel: 7, stride: 2, padding: 3}"),
        ([3, 5, 6, 6], "conv: {out: 16, kernel: 7, stride: 2, padding: 3}"),
        ([16, 4, 3, 3], "conv_transpose: {out: 1, kernel: 7, stride: 2, padding: 3}"),
        ([1, 7, 7], COLUMN),
    ],
)
def test_outputs_and_gradients_are_right(shape, layer):
    net = archspec.loads(f"input: {shape}\nlayers: [{layer}]")
    module, x = net.to_torch(), torch.randn(2, *shape)
    precise = deepcopy(module).double()
    module = place(around_faulty_kernels(module, net.graph), torch.device("cpu"))
    network = FastForward(module, Program.of(net.graph), frozenset())
    outputs = network(x.movedim(1, -1).contiguous().movedim(-1, 1)), precise(x.double())
    for output in outputs:
        output.square().sum().backward()
    torch.testing.assert_close(outputs[0], outputs[1].float())
    for ours, theirs in zip(module.parameters(), precise.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad.float(), atol=1e-3, rtol=1e-4)


def test_a_run_predicts_what_its_weights_give(train):
    x = np.random.default_rng(0).normal(size=(8, 1, 7, 7)).astype(np.float32)
    text = f"input: [1, 7, 7]\nlayers: [{COLUMN}, fc: 1]"
    run = train(text, (x, x.sum((1, 2, 3))), epochs=1, normalize=False, validation=0)
    expected = deepcopy(run.module).double()(torch.tensor(x).double()).detach().numpy()
    np.testing.assert_allclose([found.values for found in run.predict(x)], expected, atol=1e-4)
