from pathlib import Path

import pytest
import torch

import archspec
from tests.training.toys import weights_of, write_stripes

BASE, TUNED = Path("base"), Path("tuned")


@pytest.fixture
def tune(cli, command):
    cli(*command, "--epochs", 2, "--out", BASE)
    write_stripes("two.npz", classes=2)
    return lambda *more: cli(
        *command, "--data", "two.npz", "--weights", BASE, "--out", TUNED, *more
    )


def changed():
    before, after = weights_of(BASE), weights_of(TUNED)
    return {key.split(".")[0] for key in before if not torch.equal(before[key], after[key])}


@pytest.mark.parametrize(
    ("freeze", "learning"),
    [
        ([], {"conv1", "bn1", "fc1"}),
        (["--freeze"], {"fc1"}),
        (["--freeze", "bn1"], {"conv1", "fc1"}),
        (["--set", "train.freeze=[conv1]"], {"bn1", "fc1"}),
    ],
)
def test_freeze_holds_weights_and_statistics_still(tune, freeze, learning):
    assert tune(*freeze)[0] == 0
    assert changed() == learning


def test_a_new_head_is_announced_and_the_weights_bring_their_normalisation(tune):
    _, _, err = tune()
    base, tuned = archspec.load_run(BASE), archspec.load_run(TUNED)
    assert any("fc1" in line and "new" in line for line in err.splitlines())
    assert tuned.preprocessing.mean == base.preprocessing.mean
    assert tuned.spec.train.lr < base.spec.train.lr == tuned.spec.train.head_lr
    assert (tuned.classes, tuned.test_accuracy) == (["0", "1"], 1)


def test_a_new_head_cannot_be_frozen(tune):
    code, _, err = tune("--freeze", "fc1")
    assert (code, "fc1 is new" in err) == (1, True)


def test_a_regression_goes_on_from_its_own_predictions(train):
    x = torch.linspace(-1, 1, 40)[:, None].numpy()
    text, data = "input: [1]\nlayers: [fc: 1]", (x, 5000.5 + 300 * x)
    first = train(text, data, epochs=3, lr=0.1)
    second = train(text, data, steps=1, lr=1e-12, weights=first.path)
    torch.testing.assert_close(weights_of(second.path), weights_of(first.path))
