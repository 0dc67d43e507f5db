import keras
import numpy as np
import pytest
import torch

import archspec
from archspec.layers.kinds import KINDS
from archspec.runtime.keras_weights import copy_weights, run_keras
from archspec.runtime.module import load_source
from tests.export import cases
from tests.random_specs import random_chain, random_graph


def build(net):
    return load_source(net.to_source("keras")).build_model()


def compare(net):
    module, model = cases.telling_module(net), build(net)
    copy_weights(net.graph, module, model)
    cases.assert_same_outputs(net, module, lambda inputs: run_keras(model, inputs))
    needed = net.graph.ancestors(net.graph.outputs)
    tensors = {node.key: node.tensors for node in needed}.values()
    trainable = sum(t.size for each in tensors for t in each if t.role == "trainable")
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == trainable
    return model


def compare_unless_refused(net):
    transposed = [node.layer for node in net.layers if node.kind == "conv_transpose"]
    try:
        compare(net)
    except archspec.SpecError:
        assert any(layer.groups != 1 or layer.dilation != 1 for layer in transposed)


def test_the_table_has_every_kind():
    used = {node.kind for layer in cases.LAYERS[2] for node in cases.single_layer(2, layer).layers}
    assert used == set(KINDS)


@pytest.mark.parametrize(("rank", "layer"), [(r, x) for r in range(4) for x in cases.LAYERS[r]])
def test_every_kind_and_option_gives_pytorchs_outputs(rank, layer):
    compare(cases.single_layer(rank, layer))


@pytest.mark.parametrize("seed", range(4))
def test_random_layers(seed):
    for net in cases.random_layers(seed):
        compare_unless_refused(net)


def test_random_chains():
    nets = list(cases.valid(map(random_chain, range(40))))
    assert len(nets) > 15
    for net in nets:
        compare_unless_refused(net)


def test_random_graphs():
    nets = list(cases.valid(map(random_graph, range(14))))
    assert len(nets) > 7
    for net in nets:
        compare(net)


def test_shared_weights_exist_once_and_each_model_has_its_own():
    net = archspec.loads(cases.SHARING)
    first, second = compare(net), build(net)
    assert first.count_params() == (18 + 1) * 3 + 4 * 3 + (72 + 1) * 4 + (4 + 1) * 4
    assert first.get_layer("step") is not second.get_layer("step")


def test_names_stay_text_and_hide_nothing():
    net = archspec.loads(cases.AWKWARD_NAMES)
    compare(net).predict(np.zeros((1, 5, 5, 2)), verbose=0)
    assert load_source(net.to_source("keras")).__doc__.startswith(net.name)


def test_a_comparison_notices_the_wrong_flatten_order():
    net = archspec.loads("input: [2, 5, 5]\nlayers: [{fc: 3}]")
    module, model = cases.telling_module(net), build(net)
    model.set_weights([tensor.detach().t().numpy() for tensor in module.parameters()])
    with pytest.raises(AssertionError):
        cases.assert_same_outputs(net, module, lambda inputs: run_keras(model, inputs))


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        ("conv_transpose: {out: 4, groups: 2}", "groups"),
        ("conv_transpose: {out: 4, stride: 2, dilation: 2}", "dilation"),
        ("conv_transpose: {out: 4, kernel: 1, dilation: 2, output_padding: 1}", "output_padding"),
        ("batchnorm: {momentum: null}", "momentum"),
        ("batchnorm: {track_running_stats: false}", "running statistics"),
    ],
)
def test_what_keras_lacks_is_an_error_on_its_line(layer, words):
    net = archspec.loads(f"input: [4, 6, 6]\nlayers:\n  - relu\n  - {layer}\n  - {layer}")
    with pytest.raises(archspec.SpecError, match=words) as caught:
        net.to_source("keras")
    found = [(error.code, error.line) for error in caught.value.diagnostics]
    assert found == [("cannot-export", 4), ("cannot-export", 5)]


def test_batch_norm_moves_its_mean_as_pytorch_does():
    net = archspec.loads("input: [3]\nlayers: [{batchnorm: {momentum: 0.3}}]")
    module, model, x = net.to_torch(), build(net), torch.randn(8, 3) + 2
    module(x)
    model(x.numpy(), training=True)
    assert np.allclose(model.get_weights()[2], module.bn1.running_mean, atol=1e-6)


def test_drop_path_drops_whole_samples():
    model = build(cases.single_layer(2, "drop_path: 0.5"))
    rows = keras.ops.convert_to_numpy(model(np.ones((64, 8, 7, 4)), training=True)).reshape(64, -1)
    assert {(row.min(), row.max()) for row in rows} == {(0, 0), (2, 2)}


def test_fixed_kernels_are_in_the_source():
    rows = "[[1, 2, 3], [4, 5, 6]], [[0, 1, 0], [-1, 0, 7]]"
    net = cases.single_layer(2, f"conv: {{weights: [{rows}]}}")
    model = build(net)
    cases.assert_same_outputs(net, net.to_torch(), lambda inputs: run_keras(model, inputs))
    assert model.trainable_weights == []


@pytest.mark.parametrize(
    "layer", ["conv: {out: 64, ", "conv: {groups: depthwise, ", "fc: {out: 9, "]
)
@pytest.mark.parametrize(
    "init",
    [
        *("kaiming_normal", "kaiming_uniform", "xavier_normal", "xavier_uniform", "orthogonal"),
        *("{normal: 0.3}", "{uniform: 0.3}", "{weights: {truncated_normal: 0.3}, bias: 0.1}", "2"),
    ],
)
def test_initializers_spread_as_pytorchs_do(layer, init):
    keras.utils.set_random_seed(0)
    net = archspec.loads(f"input: [128, 3, 3]\nlayers:\n  - {layer}init: {init}}}")
    for ours, theirs in zip(build(net).get_weights(), net.to_torch().parameters(), strict=True):
        size = theirs.square().mean().sqrt().item()
        assert np.sqrt(np.square(ours).mean()) == pytest.approx(size, rel=0.07)


@pytest.mark.parametrize(
    "rank", [2, pytest.param(1, marks=pytest.mark.slow), pytest.param(3, marks=pytest.mark.slow)]
)
def test_every_layer_trains_and_survives_saving(rank, tmp_path):
    layers = [f"conv: {{out: 4, kernel: 1}}, {layer}" for layer in cases.LAYERS[rank]]
    net = cases.side_by_side(cases.INPUTS[rank], layers)
    model, inputs = build(net), cases.random_inputs(net, 2)
    model.save(tmp_path / "model.keras")
    before = run_keras(model, inputs)
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert all(map(np.allclose, before, run_keras(loaded, inputs)))
    model.compile("sgd", ["mse"] * len(layers))
    model.train_on_batch(
        inputs[0].movedim(1, -1).numpy(), [np.moveaxis(y, 1, -1) + 1 for y in before]
    )
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
    assert not np.allclose(before[0], run_keras(model, inputs)[0])
