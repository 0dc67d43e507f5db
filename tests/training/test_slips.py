"""Ordinary slips with data, which must neither give a wrong figure nor lose a file."""

import json
from pathlib import Path

import numpy as np
import pytest
from torch import tensor
from torch.utils.data import TensorDataset, random_split

import archspec
from tests.training.toys import CLASSIFIER, interrupt_at, stripes, write_class_folders

X, Y = np.random.default_rng(0).normal(size=(60, 4)).round(2), np.arange(60) % 3


def vectors(hidden, out):
    text = f"input: [4]\nlayers: [fc: {hidden}, relu, fc: {out}]\n"
    return text + "vars: {classes: 10}" * (out == "$classes")


def write_table(name, rows=X):
    lines = [",".join(map(str, (*row, label))) for row, label in zip(rows, Y, strict=True)]
    Path(name).write_text("\n".join(["a,b,c,d,kind", *lines]))
    return name


def test_a_classifier_with_as_many_outputs_as_inputs_is_no_autoencoder(train):
    with pytest.raises(archspec.SpecError, match="give fc2 out: 3 for classes"):
        train(vectors(16, 4), (X, Y))
    assert train(vectors(2, 4), (X, Y), steps=1).task.kind == "reconstruction"
    assert train(vectors(16, 4), (X, Y), steps=1, loss="mse").task.kind == "reconstruction"
    assert train(vectors(16, 4), X, steps=1).task.kind == "reconstruction"


def test_a_var_that_the_last_layer_ignores_is_not_blamed(train):
    with pytest.raises(archspec.SpecError, match="give fc2 out: 3"):
        train(vectors(4, 5) + "vars: {classes: 10}", (X, Y))


def test_prices_are_no_classes(train):
    with pytest.raises(archspec.ArchspecError, match="look like amounts"):
        train(vectors(4, "$classes"), (X, np.arange(60) * 1000))


def test_two_digits_are_two_classes_even_if_one_is_nine(train):
    labels = np.where(Y, 9, 4)
    assert train(vectors(4, "$classes"), (X, labels), steps=1).classes == ["4", "9"]


def test_four_measurements_are_no_picture(train):
    with pytest.raises(archspec.ArchspecError, match="but the network takes"):
        train(CLASSIFIER, write_table("flowers.csv"))


def test_a_label_counted_as_an_input_is_pointed_out(train):
    with pytest.raises(archspec.ArchspecError, match=r"if kind is the label, write input: \[4\]"):
        train("input: [5]\nlayers: [fc: 3]", write_table("flowers.csv"))


def test_lists_serve_as_tuples(train):
    assert train(vectors(4, 3), [X, Y], steps=1).classes == ["0", "1", "2"]
    parts = random_split(TensorDataset(tensor(X), tensor(Y)), [50, 10])
    assert train(vectors(4, 3), parts, steps=1).metrics["results"]["test"]["samples"] == 10


def test_moved_data_is_still_scored_on_its_held_out_part(train, cli):
    run = train(vectors(4, 3), write_table("old.csv"), steps=1)
    Path("old.csv").rename("new.csv")
    code, _, err = cli("eval", run.path)
    assert code == 1
    assert "is no longer at" in err
    assert run.evaluate("new.csv").samples == 12
    assert run.evaluate(write_table("other.csv", X + 1)).samples == 60


def test_resuming_asks_for_moved_data(command, cli, monkeypatch):
    interrupt_at(monkeypatch, 1)
    assert cli(*command, "--epochs", 1, "--out", "run")[0] == 130
    Path("stripes.npz").rename("moved.npz")
    assert "give its place with --data" in cli("train", "--resume", "run")[2]
    assert cli("train", "--resume", "run", "--data", "moved.npz")[0] == 0


def test_predictions_never_replace_the_runs_data(train, cli):
    run = train(vectors(4, 3), write_table("flowers.csv"), steps=1)
    before = Path("flowers.csv").read_bytes()
    assert cli("predict", run.path, write_table("new.csv"), "-o", "flowers.csv")[0] == 1
    assert Path("flowers.csv").read_bytes() == before


def test_pictures_are_listed_in_the_file_that_was_named(train, cli):
    photos = write_class_folders(Path("photos"), *stripes(6))
    run = train("input: [1, 8, 8]\nlayers: [conv: {out: 1, kernel: 1}]", photos, steps=1)
    assert len(run.predict(photos.glob("a/*.png"))) == 2
    assert cli("predict", run.path, photos / "a", "-o", "list.json")[0] == 0
    rows = json.loads(Path("list.json").read_text())
    assert [Path(row["output"]).is_file() for row in rows] == [True, True]


def test_a_run_on_normalised_tensors_says_why_it_takes_no_files(train):
    images, labels = stripes(6)
    photos = write_class_folders(Path("photos"), images, labels)
    run = train(CLASSIFIER, (images / 128 - 1, labels), steps=1)
    with pytest.raises(archspec.ArchspecError, match="Normalize transform"):
        run.predict(photos)


@pytest.mark.parametrize(
    "last", ["{out: 3, activation: relu, init: zeros}", "{out: 3, init: zeros}, relu"]
)
def test_scores_behind_a_relu_learn_as_without_it(train, last):
    data = (X + 4 * np.eye(4)[Y], Y)
    runs = [
        train(vectors(8, end), data, epochs=5, lr=0.02) for end in (last, "{out: 3, init: zeros}")
    ]
    behind, plain = (run.metrics["results"]["train"]["loss"] for run in runs)
    assert behind == pytest.approx(plain, abs=1e-3)
    assert behind < np.log(3) - 0.05


def test_a_runs_weights_file_points_to_its_folder(train, cli):
    run = train(vectors(4, 3), (X, Y), steps=1)
    for command in (["eval"], ["export", "-o", "net.onnx"]):
        assert f"hint: give {run.path}\n" in cli(*command, run.path / "weights.safetensors")[2]
