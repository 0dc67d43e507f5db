import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

import archspec
from archspec import extras

SPEC = """
input: [3, 8, 6]
layers: [{conv: {out: 4, stride: 2, padding: 1}}, batchnorm, relu, {fc: 2}, softmax]
"""
CLASSES = ["a 'b' #, {c}", "été"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERAS_BACKEND", "torch")  # as the command does, but undone afterwards


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run, some pictures as bytes, and the probabilities that `predict` gives for them."""
    folder = tmp_path_factory.mktemp("trained")
    pictures = np.random.default_rng(0).integers(0, 200, (20, 8, 6, 3), dtype=np.uint8)
    pictures[::2, :4] += 50
    for index, picture in enumerate(pictures):
        file = folder / "data" / CLASSES[index % 2] / f"{index}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(file)
    options = {"out": folder / "run", "epochs": 20, "quiet": True, "device": "cpu"}
    run = archspec.train(archspec.loads(SPEC), folder / "data", **options)
    predictions = run.predict(list(map(Image.fromarray, pictures)))
    assert len({prediction.label for prediction in predictions}) == 2
    return run, pictures, predictions


def assert_predicts(trained, classes, preprocessing, model):
    """Only from what the exported file says. `model` takes channels last."""
    _, pictures, predictions = trained
    x = ((pictures / 255 - preprocessing["mean"]) / preprocessing["std"]).astype("float32")
    probabilities = model(x)
    assert [classes[i] for i in probabilities.argmax(1)] == [p.label for p in predictions]
    assert np.allclose(probabilities.max(1), [p.probability for p in predictions], atol=1e-4)


def test_a_run_in_pytorch(cli, trained):
    code, out, _ = cli("export", trained[0].path, "--to", "pytorch", "-o", "my net.py")
    assert (code, out.splitlines()) == (0, ["my net.py", "my net.weights.pt"])
    source = archspec.load(trained[0].path).to_source()
    assert source[source.index("class Model") :] in Path("my net.py").read_text("utf-8")
    file = runpy.run_path("my net.py")

    def model(x):
        return file["load_model"]()(torch.tensor(x).permute(0, 3, 1, 2)).detach().numpy()

    assert_predicts(trained, file["CLASSES"], file["PREPROCESSING"], model)


def test_a_run_in_keras_wherever_it_is_moved(cli, trained):
    code, _, err = cli("export", trained[0].path, "--to", "keras", "-o", "new/net.py")
    assert code == 0 and "checked" in err
    shutil.move("new", "moved")
    file = runpy.run_path("moved/net.py")
    assert_predicts(trained, file["CLASSES"], file["PREPROCESSING"], file["build_model"]().predict)


def test_a_run_in_onnx(cli, trained):
    assert cli("export", trained[0].path, "-o", "net.onnx")[:2] == (0, "net.onnx\n")
    session = onnxruntime.InferenceSession("net.onnx")
    notes = session.get_modelmeta().custom_metadata_map

    def model(x):
        return session.run(["output"], {"input": x.transpose(0, 3, 1, 2)})[0]

    assert_predicts(trained, *(json.loads(notes[k]) for k in ("classes", "preprocessing")), model)
    assert b"archspec_generated" not in Path("net.onnx").read_bytes()  # no stack traces


def test_source_goes_to_standard_output_and_needs_no_framework():
    program = """
import sys
from archspec.cli.main import main
for to in ("pytorch", "keras"):
    main(["export", "lenet5", "--to", to, "--input", "1,28,28"])
assert not {"torch", "keras", "numpy"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    net = archspec.load("lenet5", input=[1, 28, 28])
    assert result.stdout.decode().replace("\r", "") == net.to_source() + net.to_source("keras")


@pytest.mark.parametrize("existing", ["net.py", "net.weights.pt"])
def test_nothing_is_replaced_unless_asked(cli, trained, existing):
    Path(existing).write_text("mine")
    words = ("export", trained[0].path, "--to", "pytorch", "-o", "net.py")
    code, _, err = cli(*words)
    assert code == 1 and f"{existing} already exists" in err
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [(existing, "mine")]
    assert cli(*words, "--force")[0] == 0
    assert Path(existing).read_bytes() != b"mine"


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("lenet5 -o net.py", 2, "choose a format"),
        ("lenet5 --to onnx", 2, "-o model.onnx"),
        ("RUN --to keras", 2, "-o model.py"),
        ("lenet5 --to pytorch -o lenet5.yaml --force", 1, "name it lenet5.py"),
        ("lenet5 --to keras -o net.keras", 1, "build_model().save("),
        ("lenet5 --to keras -o keras.py", 1, "would hide the package"),
        ("lenet5 --to keras -o net.py --input 1,4,4", 1, "input-too-small"),
        ("RUN --to pytorch -o net.py --input 3,9,9", 1, "cannot change a run"),
        ("nowhere --to pytorch", 1, "there is no spec"),
    ],
)
def test_mistakes_are_named_and_write_nothing(cli, trained, words, code, message):
    result = cli("export", *(trained[0].path if word == "RUN" else word for word in words.split()))
    assert result[0] == code and message in result[2]
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("lost", ["run.json", "weights.safetensors"])
def test_a_damaged_run_is_not_exported_without_its_weights(cli, trained, lost):
    shutil.copytree(trained[0].path, "run", ignore=shutil.ignore_patterns(lost))
    code, _, err = cli("export", "run", "--to", "pytorch", "-o", "net.py")
    assert code == 1 and f"{lost} is missing" in err


@pytest.mark.parametrize(
    ("to", "file", "command"),
    [("keras", "net.py", "keras"), ("onnx", "net.onnx", "onnx onnxruntime onnxscript")],
)
def test_a_missing_extra_gives_the_install_command(cli, trained, monkeypatch, to, file, command):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    code, _, err = cli("export", trained[0].path, "--to", to, "-o", file)
    assert code == 1 and f"pip install {command}\n" in err


def test_keras_weights_that_fail_their_check_are_not_written(cli, trained, monkeypatch):
    monkeypatch.setattr("archspec.runtime.keras_weights.copy_weights", lambda *arguments: None)
    code, _, err = cli("export", trained[0].path, "--to", "keras", "-o", "net.py")
    assert code == 1 and "differ from PyTorch's" in err
    assert list(Path().iterdir()) == []
