"""Pairing a checkpoint's tensors with a network's: names, shapes, heads and errors."""

import re

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torchvision.models import get_model

import archspec
from archspec import ArchspecError, SpecError
from archspec.compiler.weight_names import WeightNames
from archspec.runtime.weight_pairing import fits
from archspec.runtime.weights import Weights, load_weights
from tests.calibration import assert_same_logits, calibrate, calibrated_torchvision, sample_inputs

SPEC = """\
input: [3, 8, 8]
vars: {classes: 5}
layers:
  - conv: 4
  - batchnorm: {activation: relu}
  - conv: {out: 4, padding: 1, activation: relu}
  - conv: {out: 4, padding: 1, activation: relu}
  - fc: $classes
"""
SEQUENTIAL = "weight_names: {conv1: '0', bn1: '1', conv2: '3', conv3: '5', fc1: '8'}\n"
INPUTS = sample_inputs((3, 8, 8))


def by_hand():
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU()]
    layers += [nn.Conv2d(4, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, 4, 3, padding=1), nn.ReLU()]
    return calibrate(nn.Sequential(*layers, nn.Flatten(), nn.Linear(144, 5)), INPUTS)


def own_state(text=SPEC, **overrides):
    return dict(archspec.loads(text, **overrides).to_torch().state_dict())


def load(text, tensors, new_head=False, from_run=False, **overrides):
    network = archspec.loads(text, **overrides)
    module = network.to_torch()
    weights = Weights("w.pt", tensors, classes=tuple("abcde"), from_run=from_run)
    return module, load_weights(module, network, weights, new_head)


def refusal(text, tensors, **options):
    with pytest.raises(ArchspecError) as caught:
        load(text, tensors, **options)
    return caught.value


def holds(module, tensors):
    return all(torch.equal(module.state_dict()[key], tensors[key]) for key in tensors)


def test_a_map_loads_a_hand_written_module():
    module, loaded = load(SPEC + SEQUENTIAL, by_hand().state_dict())
    assert_same_logits(module, by_hand(), INPUTS, 1e-6)
    assert (loaded.replaced, loaded.notes, loaded.weights.classes) == ((), (), tuple("abcde"))


def test_order_means_nothing():
    state = own_state()
    assert holds(load(SPEC, dict(reversed(state.items())))[0], state)
    error = refusal(SPEC, by_hand().state_dict())  # equal shapes in equal order
    assert "conv1.weight, 4×3×3×3, is not in the weights" in error.message
    assert "0.weight, 4×3×3×3, is not in the network" in error.message


def test_following_the_hints_builds_the_whole_map():
    rules = []
    for _ in range(5):
        error = refusal(f"{SPEC}weight_names: {{{', '.join(rules)}}}", by_hand().state_dict())
        rules.append(re.search(r"\{(.+)\}", error.hint)[1])
    module, _ = load(f"{SPEC}weight_names: {{{', '.join(rules)}}}", by_hand().state_dict())
    assert_same_logits(module, by_hand(), INPUTS, 1e-6)


def test_own_names_load_although_there_is_a_map():
    state = own_state()
    assert holds(load(SPEC + SEQUENTIAL, state)[0], state)


def test_a_map_may_swap_names_but_never_those_of_a_run():
    text, state = SPEC + "weight_names: {conv2: conv3, conv3: conv2}", own_state()
    assert torch.equal(load(text, state)[0].conv2.weight, state["conv3.weight"])
    assert holds(load(text, state, from_run=True)[0], state)


@pytest.mark.parametrize("start", ["module.", "model.", "model.module."])
def test_a_wrappers_prefix_is_taken_off(start):
    state = own_state()
    assert holds(load(SPEC, {start + key: tensor for key, tensor in state.items()})[0], state)


def test_a_layer_may_be_called_module():
    text = "input: [3]\nlayers: [fc: {out: 2, name: module}]"
    state = own_state(text)
    assert holds(load(text, state)[0], state)
    assert holds(load(text, {f"module.{key}": tensor for key, tensor in state.items()})[0], state)


def test_a_mismatch_names_the_tensor_and_both_shapes_and_changes_nothing():
    network = archspec.loads(SPEC + SEQUENTIAL, classes=2)
    module = network.to_torch()
    before = {key: tensor.clone() for key, tensor in module.state_dict().items()}
    with pytest.raises(ArchspecError) as caught:
        load_weights(module, network, Weights("w.pt", by_hand().state_dict()))
    expected = "fc1.weight (8.weight) is 2×144 in the network, 5×144 in the weights"
    assert expected in caught.value.message
    assert "set classes to 5" in caught.value.hint
    assert holds(module, before)


def test_a_deeper_networks_weights_are_refused():
    with torch.device("meta"):
        state = get_model("resnet34").state_dict()
    with pytest.raises(ArchspecError, match=r"layer1\.2\.conv1\.weight, 64×64×3×3, is not in the"):
        archspec.load("resnet18").to_torch(Weights("w.pt", state))


def test_a_new_head_keeps_everything_else():
    state = own_state()
    module, loaded = load(SPEC, state, new_head=True, classes=2)
    assert holds(module, {key: tensor for key, tensor in state.items() if "fc1" not in key})
    assert (loaded.replaced, loaded.weights.classes) == (("fc1",), ())
    assert loaded.notes == ("fc1 is a new head with 2 outputs; the weights have one with 5",)
    assert holds(load(SPEC, state, new_head=True)[0], state)


def test_a_new_head_excuses_only_the_class_count():
    error = refusal(SPEC, own_state(), new_head=True, classes=2, input=[3, 9, 9])
    assert "fc1.weight is 2×196 in the network, 5×144 in the weights" in error.message


def test_weights_without_a_head_need_new_head():
    headless = {key: tensor for key, tensor in own_state().items() if "fc1" not in key}
    assert load(SPEC, headless, new_head=True)[1].replaced == ("fc1",)
    assert "fc1.weight, 5×144, is not in the weights" in refusal(SPEC, headless).message
    renamed = {key.replace("fc1", "head"): tensor for key, tensor in own_state().items()}
    assert "{fc1: head}" in refusal(SPEC, renamed, new_head=True).hint


@pytest.mark.parametrize(
    ("tail", "replaced"),
    [
        ("conv: $classes, global_avgpool, flatten, softmax", ("conv2",)),
        ("conv_transpose: {out: $classes, kernel: 2}", ("conv_transpose1",)),
        ("fc: $classes, batchnorm", ("fc1", "bn1")),
    ],
)
@pytest.mark.parametrize(("theirs", "ours"), [(5, 1), (1, 5)])
def test_heads_of_other_kinds(tail, replaced, theirs, ours):
    text = f"input: [3, 8, 8]\nvars: {{classes: 5}}\nlayers: [conv: 4, relu, {tail}]"
    state = own_state(text, classes=theirs)
    assert load(text, state, new_head=True, classes=ours)[1].replaced == replaced


def test_loading_nothing_is_an_error():
    text = "input: [3]\nvars: {classes: 5}\nlayers: [fc: $classes]"
    assert "no tensor" in refusal(text, own_state(text), new_head=True, classes=2).message


def test_a_network_without_tensors_takes_empty_weights():
    assert load("input: [3, 8, 8]\nlayers: [maxpool: 2]", {})[1].replaced == ()


def test_null_lets_a_layer_exist_on_one_side_only():
    longer = SPEC.replace("  - fc:", "  - scale: {name: gain}\n  - fc:")
    for text, state in ((longer, own_state()), (SPEC, own_state(longer))):
        assert "weight_names: {gain: null}" in refusal(text, state).hint
        (note,) = load(text + "weight_names: {gain: null}", state)[1].notes
        assert note.endswith(": gain")
    trained = own_state(longer) | {"gain.weight": torch.rand(4)}
    assert holds(load(longer + "weight_names: {gain: null}", trained)[0], trained)


def test_to_torch_warns_of_fresh_layers_that_its_caller_did_not_ask_for():
    network = archspec.loads(SPEC + "weight_names: {fc1: null}", classes=2)
    with pytest.warns(UserWarning, match="new, as weight_names allows: fc1"):
        network.to_torch(Weights("w.pt", own_state()))


def test_null_renews_a_whole_layer_or_one_tensor():
    state = own_state()
    assert refusal(SPEC, state, input=[1, 8, 8]).hint.endswith("weight_names: {conv1: null}")
    module, loaded = load(SPEC + "weight_names: {conv1: null}", state, input=[1, 8, 8])
    assert loaded.replaced == ("conv1",)
    assert not torch.equal(module.conv1.bias, state["conv1.bias"])
    del state["conv2.bias"]
    assert holds(load(SPEC + "weight_names: {'*.bias': null}", state)[0], state)


def test_googlenets_auxiliary_heads_are_left_out_aloud():
    inputs = sample_inputs((3, 64, 64))
    reference = calibrated_torchvision("googlenet", inputs, aux_logits=True)
    module, loaded = load(archspec.load("googlenet").to_yaml(), reference.state_dict())
    assert_same_logits(module, reference, inputs)
    assert "aux1.conv.conv" in loaded.notes[0]


def test_shared_layers_load_once():
    text = archspec.load("siamese").to_yaml()
    state = own_state(text)
    assert holds(load(text, state)[0], state)


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ((8, 4, 1, 1), (8, 4), True),
        ((8,), (1, 8, 1, 1), True),
        ((1,), (), True),
        ((8, 8, 1, 3), (8, 8, 3, 1), False),
        ((8, 4, 1, 1), (4, 8), False),
        ((8, 4), (32,), False),
        ((8,), (8, 8), False),
    ],
)
def test_only_added_axes_of_size_one_are_forgiven(ours, theirs, expected):
    assert fits(ours, theirs) == fits(theirs, ours) == expected


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_precisions_become_float32(dtype):
    state = {key: t.to(dtype) for key, t in own_state().items()}
    module, _ = load(SPEC, state)
    assert module.fc1.weight.dtype == torch.float32
    assert torch.equal(module.fc1.weight, state["fc1.weight"].float())


@pytest.mark.parametrize(
    ("bias", "cause"),
    [
        (torch.full((5,), torch.nan), "NaN"),
        (torch.ones(5, dtype=torch.int8), "int8"),
        (torch.ones(5, device="meta"), "no values"),
    ],
)
def test_values_that_cannot_be_right_are_refused(bias, cause):
    message = refusal(SPEC, own_state() | {"fc1.bias": bias}).message
    assert message.startswith("fc1.bias in w.pt")
    assert cause in message


@pytest.mark.parametrize(
    ("rules", "key", "expected"),
    [
        ({"conv1": "a"}, "conv10.weight", "conv10.weight"),
        ({"a": "b", "b": "c"}, "a.weight", "b.weight"),
        ({"a": "x", "a.1": "y"}, "a.1.weight", "y.weight"),
        ({"a.$i": "x.$i * 2 + 5", "a.1": "y"}, "a.3.weight", "x.11.weight"),
        ({"a.$i": "x.$i", "a.1": "y"}, "a.1.weight", "y.weight"),
        ({"a.$i": "layer$i-1"}, "a.10.bias", "layer9.bias"),
        ({"a.$i": "x.$i"}, "a.b.weight", "a.b.weight"),
        ({"a": "x", "*.b": "*.y.0"}, "a.0.b.c.b.weight", "x.0.y.0.c.y.0.weight"),
        ({"*.b": "*.y"}, "b.weight", "b.weight"),
        ({"a": "x.b", "*.b": "*.y"}, "a.weight", "x.b.weight"),
        ({"*.scale.weight": "*.gamma"}, "a.scale.weight", "a.gamma"),
    ],
)
def test_renaming(rules, key, expected):
    assert WeightNames(rules).rename(key) == expected


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("cnov1: '0'", "did you mean conv1?"),
        ("features.0: conv1", "put this network's name on the left"),
        ("conv1: features.$i", "conv1 has none"),
        ("conv1: $classes", "no prefix of a checkpoint's names"),
        ("conv1: a..b", "no prefix of a checkpoint's names"),
        ("conv1.: features", "no prefix of a tensor's name"),
        ("conv*: features", "no prefix of a tensor's name"),
        ("'*.weight': kernel", "both sides need it"),
        ("conv2: conv3", "gives conv2.weight and conv3.weight the same tensor"),
    ],
)
def test_a_bad_rule_is_an_error_on_its_line(rule, cause):
    with pytest.raises(SpecError) as caught:
        load(f"{SPEC}weight_names:\n  bn1: '1'\n  {rule}\n", by_hand().state_dict())
    (found,) = caught.value.diagnostics
    assert found.line == 11
    assert cause in f"{found.message} {found.hint}"


def test_an_edit_that_breaks_the_map_still_allows_own_weights():
    text = archspec.load("squeezenet1_1").to_yaml().replace("repeat: 2", "repeat: 4", 1)
    (found,) = archspec.loads(text).warnings
    assert found.code == "weight-names"
    state = own_state(text)
    assert holds(load(text, state)[0], state)


PIECES = st.lists(st.sampled_from(["conv1", "bn1", "weight", ".", "*", "$i", "+", "1", " ", "²"]))


@settings(max_examples=100)
@given(st.dictionaries(PIECES.map("".join), st.none() | PIECES.map("".join), max_size=3))
def test_any_map_loads_the_right_tensors_or_gives_our_error(rules):
    state = own_state()
    try:
        module, _ = load(SPEC, state, from_run=True, weight_names=rules)
    except SpecError:
        return
    assert holds(module, state)
