import csv
import io
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import archspec
from tests.training.toys import CLASSIFIER, metrics_of, stripes, write_class_folders

STORED = Path(__file__).with_name("run_format_1")
NAMES = ["=1+1", "b, c", "ça"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A poorly trained run, so that it makes mistakes, on photos of another size than its input."""
    root = tmp_path_factory.mktemp("poor")
    for split, seed in (("train", 0), ("test", 1)):
        x, y = stripes(45, seed=seed)
        write_class_folders(root / "data" / split, x.repeat(3, 1).repeat(4, 2), y, NAMES)
    network = archspec.loads(CLASSIFIER)
    archspec.train(network, root / "data", out=root / "first", steps=3, quiet=True)
    (root / "first").rename(root / "run")
    return root


def test_predict_eval_and_train_agree(cli, root):
    rows = json.loads(cli("predict", root / "run", root / "data/test", "--format", "json")[1])
    scores = json.loads(cli("eval", root / "run", "--format", "json")[1])
    truths = np.array([Path(row["file"]).parent.name for row in rows])
    labels = np.array([row["label"] for row in rows])
    assert list(rows[0]) == ["file", "label", "probability"]
    assert scores["accuracy"] == (truths == labels).mean() < 1
    assert scores["accuracy"] == metrics_of(root / "run")["test_accuracy"]
    for row in scores["per_class"]:
        hits = ((truths == row["name"]) & (labels == row["name"])).sum()
        assert row["recall"] == hits / (truths == row["name"]).sum()
        assert (row["precision"] or 0) == hits / max(1, (labels == row["name"]).sum())
    assert {row["name"] for row in scores["worst"]} <= {
        row["file"] for row, is_wrong in zip(rows, truths != labels, strict=True) if is_wrong
    }
    other = cli("eval", root / "run", "--data", root / "data/test")[1]
    assert other.startswith(f"accuracy {scores['accuracy']:.2%} (45 samples)")


def test_probabilities_are_those_of_the_plain_module(root):
    run, (x, _) = archspec.load_run(root / "run"), stripes(5)
    inputs = (x[:, None] / 255 - run.preprocessing.mean[0]) / run.preprocessing.std[0]
    expected = run.module(torch.tensor(inputs).float()).softmax(1)
    for items in (x, [Image.fromarray(image) for image in x]):
        for prediction, row in zip(run.predict(items, top=9), expected.tolist(), strict=True):
            assert dict(prediction.top) == pytest.approx(
                dict(zip(run.classes, row, strict=True)), 1e-4
            )
            assert prediction.probability == pytest.approx(max(row), 1e-4)


def test_eval_finds_the_part_that_was_held_out(cli, root, train):
    run = train(CLASSIFIER, root / "data/train", steps=2, seed=4)
    expected = f"validation accuracy {run.metrics['validation_accuracy']:.2%} (9 samples)"
    assert cli("eval", run.path)[1].startswith(expected)
    assert cli("eval", run.path, "--data", root / "data/train")[1].startswith(expected)


def test_eval_never_takes_training_samples_for_held_out_ones(cli, train):
    run = train(CLASSIFIER, write_class_folders(Path("photos"), *stripes(30)), steps=1)
    Path("photos/a/0.png").unlink()
    code, _, err = cli("eval", run.path)
    assert (code, "has changed since training" in err) == (1, True)


def test_csv_cells_stay_text(cli, root):
    assert cli("predict", root / "run", root / "data/test", "--top", 3, "-o", "out.csv")[0] == 0
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text("utf-8"))))
    assert len(rows) == 45
    assert {rows[0][key] for key in ("label", "label_2", "label_3")} == {"'=1+1", "b, c", "ça"}


def test_features_are_a_layers_own_output(cli, root):
    x, y = stripes(6)
    write_class_folders(Path("new"), x, y)
    run, seen = archspec.load_run(root / "run"), []
    run.module.conv1.register_forward_hook(lambda *call: seen.append(call[2].flatten(1).detach()))
    assert cli("predict", root / "run", "new", "--layer", "conv1", "-o", "x.npz")[0] == 0
    saved = np.load("x.npz")
    order = [int(Path(file).stem) for file in saved["files"]]
    inputs = (x[order, None] / 255 - run.preprocessing.mean[0]) / run.preprocessing.std[0]
    run.module(torch.tensor(inputs).float())
    np.testing.assert_allclose(saved["features"], seen[0], atol=1e-5)
    assert list(saved["folders"]) == ["abc"[label] for label in y[order]]
    assert (
        "did you mean conv1" in cli("predict", run.path, "new", "--layer", "conv", "-o", "x.npz")[2]
    )


def test_results_never_replace_a_run_a_spec_or_an_input(cli, root):
    np.savez("x.npz", x=stripes(3)[0])
    for target in (root / "run/metrics.json", root / "run/spec.yaml", Path("x.npz")):
        before = target.read_bytes()
        assert cli("predict", root / "run", "x.npz", "-o", target)[0] == 1
        assert target.read_bytes() == before


def test_a_stored_run_of_format_1_still_opens():
    run, (x, y) = archspec.load_run(STORED), stripes(6, seed=9)
    predictions = run.predict(x)
    assert [p.label for p in predictions] == ["abc"[label] for label in y]
    assert predictions[0].probability == pytest.approx(0.86118, abs=1e-4)


def edit(old, new):
    return lambda data: data.replace(old, new)


@pytest.mark.parametrize("name", ["run.json", "spec.yaml", "metrics.json", "weights.safetensors"])
@pytest.mark.parametrize(
    "damage", [None, lambda d: d[:70], lambda d: b"", lambda d: b"[1]", lambda d: b"\xff\0\xfe"]
)
def test_a_damaged_file_is_named(cli, name, damage):
    file = Path(shutil.copytree(STORED, "run"), name)
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    code, out, err = cli("predict", "run", "absent.png")
    assert (code, out) == (1, "")
    assert "is damaged" in err and name in err


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("run.json", edit(b'"format_version": 1', b'"format_version": 2'), "newer archspec"),
        ("run.json", edit(b'"fit": "resize"', b'"fit": 3'), "no valid preprocessing.fit"),
        ("spec.yaml", edit(b"out: 4", b"out: 2000000000"), "disagree on bn1"),
        ("spec.yaml", edit(b"[1, 8, 8]", b"[1, 9, 9]"), "disagree on the input"),
    ],
)
def test_a_run_whose_parts_disagree(cli, name, damage, words):
    file = Path(shutil.copytree(STORED, "run"), name)
    file.write_bytes(damage(file.read_bytes()))
    code, _, err = cli("eval", "run")
    assert (code, words in err) == (1, True)


def test_training_and_predicting_skip_slow_imports(command):
    script = (
        "import sys; from archspec.cli.main import main;"
        f"main({[*command, '--epochs', '1', '--out', 'run']});"
        "main(['predict', 'run', 'stripes.npz']);"
        "slow = {'torch._dynamo', 'torchvision', 'matplotlib', 'networkx', 'sympy'};"
        "print(sorted(slow & sys.modules.keys()))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        encoding="utf-8",
        errors="replace",
    )
    assert "x_test[29]" in result.stdout
    assert result.stdout.splitlines()[-1] == "[]"


def test_a_flipped_bit_in_the_weights_is_noticed(train):
    file = train(CLASSIFIER, stripes(40), epochs=1).path / "weights.safetensors"
    data = bytearray(file.read_bytes())
    data[-4] ^= 1
    file.write_bytes(data)
    with pytest.raises(archspec.ArchspecError, match="does not match its checksum"):
        archspec.load_run(file.parent)


def test_going_on_from_a_runs_weights_keeps_its_validation_samples(train):
    def held_out(run):
        return json.loads((run.path / "run.json").read_text())["validation_digest"]

    first = train(CLASSIFIER, stripes(40), epochs=1, seed=3, validation=0.1)
    later = train(CLASSIFIER, stripes(40), epochs=1, weights=first.path)
    assert held_out(later) == held_out(first)
    assert held_out(train(CLASSIFIER, stripes(40), epochs=1, validation=0.1)) != held_out(first)


def test_a_run_pickles_after_it_has_predicted(train):
    images, labels = stripes(40)
    run = train(CLASSIFIER, (images, labels), epochs=1)
    before = [found.probability for found in run.predict(images)]
    assert [
        found.probability for found in pickle.loads(pickle.dumps(run)).predict(images)
    ] == before
