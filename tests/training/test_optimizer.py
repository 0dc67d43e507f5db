import copy

import pytest
import torch
from torch import nn

import archspec
from archspec.language.train_section import TrainSection
from archspec.runtime.rewrites import Program
from archspec.training.devices import place
from archspec.training.optimizer import Optimizer, rate_factor
from archspec.training.recipe import _rate


@pytest.mark.parametrize(
    ("name", "options", "reference"),
    [
        ("sgd", {"momentum": 0}, torch.optim.SGD),
        ("sgd", {"momentum": 0.8}, torch.optim.SGD),
        ("sgd", {"momentum": 0.9, "nesterov": True}, torch.optim.SGD),
        ("adam", {}, torch.optim.Adam),
        ("adamw", {"betas": (0.8, 0.9), "eps": 1e-3}, torch.optim.AdamW),
        ("rmsprop", {}, torch.optim.RMSprop),
        ("rmsprop", {"alpha": 0.9, "momentum": 0.5}, torch.optim.RMSprop),
    ],
)
@pytest.mark.parametrize("clip", [None, 0.05])
def test_updates_equal_those_of_torch_optim(name, options, reference, clip):
    torch.manual_seed(0)
    theirs = nn.Sequential(nn.Conv2d(2, 3, 2), nn.Tanh(), nn.Flatten(), nn.Linear(12, 2))
    ours = place(copy.deepcopy(theirs), torch.device("cpu"))
    recipe = TrainSection(optimizer={name: options}, weight_decay=0.1, clip=clip)
    rates = (0.01, 0.03)
    groups = [(list(layer.parameters()), r) for layer, r in zip(ours[::3], rates, strict=True)]
    optimizer = Optimizer(groups, recipe)
    groups = [
        {"params": [parameter], "lr": rate, "weight_decay": decay}
        for layer, rate in zip(theirs[::3], rates, strict=True)
        for parameter, decay in ((layer.weight, 0.1), (layer.bias, 0))
    ]
    expected = reference(groups, **options)
    schedule = torch.optim.lr_scheduler.LambdaLR(expected, lambda step: 0.8**step)
    for step in range(5):
        inputs = torch.randn(4, 2, 3, 3)
        optimizer.clear_gradients()
        expected.zero_grad()
        for module in (ours, theirs):
            module(inputs).square().mean().backward()
        if clip:
            nn.utils.clip_grad_norm_(theirs.parameters(), clip)
        optimizer.set_rate(0.8**step)
        optimizer.step()
        expected.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("constant", [1, 1, 1, 1]),
        ({"one_cycle": {"warmup": 0.5}}, [0.25, 0.75, 0.75, 0.25]),
        ("cosine", [0.96194, 0.69134, 0.30866, 0.03806]),
        ({"step": {"every": 1, "factor": 0.5}}, [1, 1, 0.5, 0.5]),
    ],
)
def test_schedules(schedule, expected):
    chosen = TrainSection(schedule=schedule).schedule
    factors = [rate_factor(chosen, step, 4, 2) for step in range(4)]
    assert factors == pytest.approx(expected, abs=1e-5)


def section(text):
    return archspec.loads(f"input: [4]\nlayers: [fc: 2]\ntrain:\n  {text}").train


def test_the_train_section_as_people_type_it():
    assert section("lr: 1e-4").lr == 0.0001
    assert section("optimizer: SGD").optimizer.options.momentum == 0.9
    assert section("optimizer: {sgd: {nesterov: yes}}").optimizer.options.nesterov
    assert section("normalize: {mean: 0.5, std: [0.2]}").normalize.mean == (0.5,)
    assert section("freeze: conv1, layer1").freeze == ("conv1", "layer1")
    assert section("freeze: true").freeze is True


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("optimizer: adamm", "did you mean adam"),
        ("optimizer: {sgd: {momentun: 0.9}}", "did you mean momentum"),
        ("optimizer: {sgd: {momentum: 1}}", "less than 1"),
        ("optimizer: {name: sgd, momentum: 0.9}", "sgd: {momentum"),
        ("schedule: onecycle", "did you mean one_cycle"),
        ("normalize: {mean: 0.5}", "mean and a positive std"),
        ("validation: 12.5", "fraction below 1"),
        ("freeze: 3", "names of layers"),
        ("lr: 0", "more than 0"),
    ],
)
def test_faults_in_the_train_section_name_their_line(text, words):
    with pytest.raises(archspec.SpecError) as caught:
        section(text)
    assert words in str(caught.value)
    assert [found.line for found in caught.value.diagnostics] == [4]


def test_every_key_is_described():
    assert all(field.description for field in TrainSection.model_fields.values())


def test_the_default_rate_falls_with_depth_only_without_norms():
    def rate(block, depth):
        text = f"input: [4, 8, 8]\nlayers: [seq: {{repeat: {depth}, layers: [{block}]}}, fc: 2]"
        return _rate(Program.of(archspec.loads(text).graph), "adamw", 128, "one_cycle")

    plain = "conv: {out: 4, padding: 1, activation: relu}"
    assert rate(plain, 5) == rate(f"{plain}, batchnorm", 25) == 0.01
    assert rate(plain, 25) == 0.0011
