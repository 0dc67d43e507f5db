from math import prod

import onnx
import onnxruntime
import pytest
import torch

import archspec
from archspec.runtime import onnx_file
from archspec.runtime.comparison import OutputsDiffer, largest_difference
from tests.export import cases
from tests.random_specs import random_chain, random_graph

SLOW = pytest.mark.slow
ONLY_IN_ONNX = [
    "batchnorm: {track_running_stats: false}",
    "conv_transpose: {out: 4, groups: 2, dilation: 2, stride: 2, padding: same}",
]
UNEVEN_IN_3D = ["adaptive_avgpool: 3", "adaptive_avgpool: 9"]


def compare(net):
    module = cases.telling_module(net)
    content, _ = onnx_file.checked_onnx(net, module, {})
    onnx.checker.check_model(content, full_check=True)
    session = onnx_file.open_onnx(content)
    assert [y.shape for y in session.get_outputs()] == [
        ["batch", *n.shape] for n in net.graph.outputs
    ]
    cases.assert_same_outputs(net, module, lambda x: onnx_file.run_onnx(session, x), batch=5)
    return session


@pytest.mark.parametrize("rank", [2, *(pytest.param(rank, marks=SLOW) for rank in (0, 1, 3))])
def test_every_kind_and_option_gives_pytorchs_outputs(rank):
    layers = [layer for layer in cases.LAYERS[rank] if rank < 3 or layer not in UNEVEN_IN_3D]
    compare(cases.side_by_side(cases.INPUTS[rank], layers + ONLY_IN_ONNX * bool(rank)))


def test_what_the_exporter_lacks_is_an_error_on_its_line():
    layer = UNEVEN_IN_3D[0]
    net = archspec.loads(f"input: {cases.INPUTS[3]}\nlayers:\n  - conv: 2\n  - {layer}\n  - relu")
    try:
        compare(net)  # a later PyTorch may learn it
    except archspec.SpecError as error:
        assert [(found.code, found.line) for found in error.diagnostics] == [("cannot-export", 4)]


def test_a_random_graph():
    compare(next(cases.valid(map(random_graph, range(9)))))


@SLOW
@pytest.mark.parametrize("seed", range(10))
def test_random_chains_and_graphs(seed):
    specs = [random_graph(seed), *map(random_chain, range(10 * seed, 10 * seed + 10))]
    for net in cases.valid(specs):
        # PyTorch itself cannot run a group of one value on a batch of one.
        lone = any(
            n.kind == "groupnorm" and prod(n.shape) == n.layer.num_groups for n in net.layers
        )
        if not lone and all(len(n.shape) < 4 or n.kind != "adaptive_avgpool" for n in net.layers):
            compare(net)


def test_inputs_and_outputs_keep_their_names():
    # The exporter calls its own values relu and linear.
    text = """
    inputs: {linear: [4], b: [4]}
    layers: [{fc: {name: relu, out: 4}}, relu, {reuse: relu}, {add: {name: sum, from: [prev, b]}}]
    outputs: [sum, relu, sum]
    """
    session = compare(archspec.loads(text))
    ends = [end.name for end in (*session.get_inputs(), *session.get_outputs())]
    assert ends == ["linear", "b", "sum", "relu", "sum2"]


def test_a_file_that_fails_its_check_is_not_written(tmp_path, monkeypatch):
    run = onnxruntime.InferenceSession.run
    monkeypatch.setattr(onnxruntime.InferenceSession, "run", lambda *a: [y + 1e-3 for y in run(*a)])
    with pytest.raises(archspec.SpecError, match=r"this tanh .* differ from PyTorch's by 0\.001"):
        archspec.export(cases.single_layer(0, "tanh"), tmp_path / "model.onnx")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("wrong", [lambda y: y * torch.nan, lambda y: y[:1], lambda y: y.flip(1)])
def test_the_check_notices_nan_a_fixed_batch_and_another_order(wrong):
    with pytest.raises(OutputsDiffer):
        largest_difference(torch.nn.Tanh(), [(4,)], lambda x: [wrong(x[0].tanh())])


@pytest.mark.parametrize(
    "text",
    [
        "input: [1000000]\nlayers: [{fc: 1000000}]",
        "input: [1, 1000000, 1000000]\nlayers: [relu]",
    ],
)
def test_a_huge_network_is_refused_before_it_is_built(text, tmp_path):
    with pytest.raises(archspec.SpecError, match="too-large"):
        archspec.export(archspec.loads(text), tmp_path / "model.onnx")
