import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch

import archspec
from archspec.training import memory
from archspec.training.learner import Learner
from tests.training.toys import (
    CLASSIFIER,
    metrics_of,
    same_weights,
    stripes,
    weights_of,
    write_class_folders,
    write_stripes,
)

FIRST, SECOND = Path("runs/net-1"), Path("runs/net-2")


def test_lenet5_reads_digits_with_its_defaults(cli):
    code, out, err = cli("train", "lenet5.yaml", "--data", "mnist-5k", "--device", "cpu")
    run = Path("runs/lenet5-1")
    metrics = metrics_of(run)
    assert code == 0
    assert metrics["test_accuracy"] >= 0.96
    assert metrics["classes"] == list("0123456789")
    assert all(epoch["train_seconds"] > 0 for epoch in metrics["epochs"])
    assert len(metrics["loss_curve"]) > len(metrics["epochs"]) == 5
    assert f"test accuracy {metrics['test_accuracy']:.2%}" in out
    assert all(words in err for words in ("on cpu", "4,000 training", "padded", "epoch 5/5"))
    assert {file.name for file in run.iterdir()} == {
        *("spec.yaml", "weights.safetensors", "metrics.json", "run.json"),
        *("curves.svg", "confusion.svg", "batch.svg", "mistakes.svg"),
    }


def test_the_seed_decides_the_weights_and_the_saved_spec_repeats_the_run(cli, command):
    state = torch.get_rng_state()
    cli(*command, "--epochs", 2, "--seed", 5, "--set", "train.augment=[flip, shift]")
    assert torch.equal(torch.get_rng_state(), state)
    cli("train", FIRST / "spec.yaml", "--out", "again", "--device", "cpu")
    cli("train", FIRST / "spec.yaml", "--out", "other", "--device", "cpu", "--seed", 6)
    assert same_weights(FIRST, Path("again"))
    assert not same_weights(FIRST, Path("other"))


def test_test_data_has_no_say_in_the_weights(train):
    x, y = stripes(30, seed=1)
    first = train(CLASSIFIER, (stripes(), (x, y)), epochs=3)
    second = train(CLASSIFIER, (stripes(), (255 - x, y[::-1].copy())), epochs=3)
    assert same_weights(first.path, second.path)
    assert first.metrics["kept_epoch"] == 3
    assert first.metrics["results"]["train"]["samples"] == 60


def test_validation_picks_the_best_epoch_and_stops_early(train):
    x, y = stripes(30, seed=1)
    data = {"train": stripes(), "val": (x, (y + 1) % 3)}  # learning only makes it worse
    recipe = {"schedule": "constant", "lr": 0.02}
    run = train(CLASSIFIER, data, epochs=20, patience=3, **recipe)
    kept, epochs = run.metrics["kept_epoch"], run.metrics["epochs"]
    assert len(epochs) == kept + 3 < 20
    assert run.metrics["validation_accuracy"] == max(e["validation_accuracy"] for e in epochs)
    assert run.test_accuracy is None
    assert f"kept epoch {kept}" in str(run)
    assert same_weights(run.path, train(CLASSIFIER, data, epochs=kept, keep="last", **recipe).path)


def test_a_run_is_never_overwritten(cli, command):
    for _ in range(2):
        cli(*command, "--epochs", 1)
    assert sorted(Path("runs").iterdir()) == [FIRST, SECOND]
    before = {file: file.read_bytes() for file in FIRST.iterdir()}
    for taken in (FIRST, "net.yaml"):
        code, _, err = cli(*command, "--out", taken)
        assert (code, "already exists" in err) == (1, True)
    assert before == {file: file.read_bytes() for file in FIRST.iterdir()}
    Path("empty").mkdir()
    assert cli(*command, "--epochs", 1, "--out", "empty")[0] == 0


def test_nothing_is_written_into_the_data(cli, command):
    write_class_folders(Path("photos"), *stripes(9))
    code, _, err = cli(*command, "--data", "photos", "--out", "photos/run")
    assert (code, "inside its own data" in err) == (1, True)
    assert not Path("photos/run").exists()


def test_data_in_a_spec_is_beside_the_spec_and_epochs_replace_its_steps(cli):
    folder = Path("mon réseau $1")
    folder.mkdir()
    write_stripes(folder / "data.npz")
    (folder / "net.yaml").write_text(CLASSIFIER + "train: {data: data.npz, steps: 6}")
    assert cli("train", folder / "net.yaml")[0] == 0
    assert cli("train", folder / "net.yaml", "--epochs", 1)[0] == 0
    assert [metrics_of(run)["steps"] for run in (FIRST, SECOND)] == [6, 4]
    assert cli("eval", FIRST)[0] == 0


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_weights(cli, command, monkeypatch):
    constant = ("--set", "train.schedule=constant")
    cli(*command, *constant, "--epochs", 2)
    learn = Learner.learn

    def poisoned(self, batch, step):
        if step == 9:
            self.optimizer.parameters[0].detach().fill_(torch.nan)
        return learn(self, batch, step)

    monkeypatch.setattr(Learner, "learn", poisoned)
    code, _, err = cli(*command, *constant, "--epochs", 5)
    assert code == 1
    assert re.search("NaN .* epoch 3.*\n.*--lr", err)
    assert same_weights(FIRST, SECOND)
    assert "diverged" in cli("eval", SECOND)[2]
    assert cli("train", "--resume", SECOND)[0] == 1


def test_a_huge_rate_diverges_with_finite_weights_left(cli, command):
    code, _, err = cli(*command, "--lr", 1e30, "--set", "train.optimizer=sgd")
    assert (code, "NaN" in err) == (1, True)
    assert all(tensor.isfinite().all() for tensor in weights_of(FIRST).values())


def test_out_of_memory_gives_a_batch_size(cli, command, monkeypatch):
    monkeypatch.setattr(Learner, "learn", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    code, _, err = cli(*command, "--batch-size", 32, "--out", "run")
    assert (code, "try --batch-size 16" in err) == (1, True)
    assert not Path("run").exists()


def test_a_batch_that_cannot_fit_is_refused_and_the_default_shrinks(cli, command, monkeypatch):
    monkeypatch.setattr(memory, "_capacity", lambda device: 40_000)
    code, _, err = cli(*command, "--batch-size", 60)
    advised = re.search(r"try --batch-size (\d+)", err)[1]
    assert code == 1
    assert cli(*command, "--epochs", 1)[0] == 0
    assert archspec.load(FIRST).train.batch_size == int(advised) < 16


def test_a_trillion_parameters_are_refused_before_anything_is_read(cli):
    Path("huge.yaml").write_text("input: [1000000]\nlayers:\n  - fc: 1000000\n  - fc: 2")
    code, _, err = cli("train", "huge.yaml", "--data", "absent.npz")
    assert code == 1
    assert all(words in err for words in ("too-large", "huge.yaml:3", "1,000,003,000,002"))


def test_titles_and_classes_stay_text_in_every_plot(train):
    title, names = '<a> & "b": {c}', ["<b>", "a&b", "猫"]
    x, y = stripes()
    run = train(
        f"name: '{title}'\n{CLASSIFIER}", (x, [names[label] for label in y]), steps=1, lr=1e-9
    )
    for plot in ("curves", "confusion", "batch", "mistakes"):
        words = "".join(ElementTree.parse(run.path / f"{plot}.svg").getroot().itertext())
        assert title in words
        assert plot == "curves" or any(name in words for name in names)


def test_tensorboard_logs(cli, command):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    cli(*command, "--epochs", 2, "--tensorboard")
    logged = (
        events.EventAccumulator(str(FIRST / "tensorboard")).Reload().Scalars("epoch/train_loss")
    )
    expected = [epoch["train_loss"] for epoch in metrics_of(FIRST)["epochs"]]
    assert [event.value for event in logged] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ([], 2, "name a SPEC"),
        (["net.yaml"], 1, "no data"),
        (["net.yaml", "--device", "tpu"], 1, "no device 'tpu'"),
        (["net.yaml", "--device", "cuda:99"], 1, "cuda"),
        (["net.yaml", "--lr", "nan"], 1, "lr"),
        (["net.yaml", "--seed", "-1"], 1, "at least 0"),
        (["--resume", "absent"], 1, "does not exist"),
        (["--resume", "a", "--out", "b"], 2, "own folder"),
    ],
)
def test_wrong_options(cli, command, words, code, message):
    result = cli("train", *words)
    assert (result[0], message in result[2]) == (code, True)
