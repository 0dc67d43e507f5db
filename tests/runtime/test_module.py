"""The live module is a plain one: PyTorch's own tools work on it."""

import copy
import inspect
import pickle
import subprocess
import sys

import pytest
import torch

import archspec
from archspec.language.names import RESERVED_FOR_LAYERS, RESERVED_IN_SEQ

SPEC = """
input: [2, 9, 9]
blocks:
  unit:
    params: {width, act: relu}
    layers:
      - conv: {out: $width, kernel: 2, padding: same, activation: $act, init: orthogonal, repeat: 3}
      - layernorm
      - scale
      - drop_path
      - add: {from: [prev, input], if: $in == $width}
layers:
  - unit: {width: 4, repeat: 2, first: {act: gelu}, name: stage}
  - unit: {width: 4, name: shared}
  - reuse: shared
  - avgpool: {kernel: 2, padding: same}
  - fc: 3
"""


@pytest.fixture(scope="module")
def sample():
    torch.manual_seed(0)
    module, x = archspec.loads(SPEC).to_torch().eval(), torch.randn(2, 2, 9, 9)
    return module, x, module(x).detach()


def test_pickle_into_a_new_process(sample, tmp_path):
    (tmp_path / "sample.pickle").write_bytes(pickle.dumps(sample))
    script = (
        "import pickle; m, x, y = pickle.load(open('sample.pickle', 'rb')); print(m(x).equal(y))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "True\n", done.stderr


def test_deepcopy_has_weights_of_its_own(sample):
    module, x, y = sample
    twin = copy.deepcopy(module)
    assert torch.equal(twin(x), y)
    torch.nn.init.zeros_(twin.fc1.weight)
    assert torch.equal(module(x), y)


def test_compile_as_one_graph(sample):
    module, x, y = sample
    torch.testing.assert_close(torch.compile(module, fullgraph=True, backend="aot_eager")(x), y)


def test_export(sample):
    module, x, y = sample
    torch.testing.assert_close(torch.export.export(module, (x,)).module()(x), y)


def test_tracebacks_can_show_the_source(sample):
    assert "self.stage(x)" in inspect.getsource(sample[0].forward)


def test_drop_path_drops_whole_samples_and_keeps_the_mean():
    torch.manual_seed(0)
    module = archspec.loads("input: [2, 3]\nlayers: [drop_path: 0.25]").to_torch()
    samples = module(torch.ones(4000, 2, 3)).flatten(1)
    assert torch.equal(samples.amin(1), samples.amax(1))
    assert (samples[:, 0] == 0).float().mean().item() == pytest.approx(0.25, abs=0.03)
    assert samples.mean().item() == pytest.approx(1, abs=0.05)


def test_names_that_pytorch_uses_are_reserved():
    def public(thing):
        return {name for name in dir(thing) if not name.startswith(("_", "register_"))}

    assert public(torch.nn.Module()) <= RESERVED_FOR_LAYERS
    assert public(torch.nn.ModuleDict()) <= RESERVED_IN_SEQ


@pytest.mark.parametrize("name", ["x", "out", "self", "F", "torch", "nn", "layer", "i", "卷积"])
def test_a_name_cannot_hide_one_in_the_generated_code(name):
    text = f"""
    input: [3]
    blocks:
      {name}:
        params: {{p_{name}, nn: 2, range: 2}}
        layers:
          - fc: {{out: $p_{name}, name: {name}, activation: relu}}
          - fc: {{out: $nn + 1, repeat: $range, activation: tanh}}
          - concat: [prev, {name}, input]
    layers: [{name}: 4, {name}: {{p_{name}: 2, nn: 5, range: 3}}]
    """
    assert archspec.loads(text).to_torch()(torch.zeros(1, 3)).shape == (1, 18)
