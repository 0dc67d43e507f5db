import json

import pytest
import torch
from safetensors.torch import save_file
from torch import nn

import archspec
from archspec import extras
from tests.calibration import assert_same_logits, calibrate, sample_inputs

SCRIPT = """\
import argparse
from torch import nn

argparse.ArgumentParser().parse_args()
print("chatter")

class Net(nn.Sequential):
    def __init__(self, classes, hidden=4):
        super().__init__(nn.Linear(5, hidden), nn.ReLU(), nn.Linear(hidden, classes))

built = Net(2)
"""
NET = ("import", "my model.py:Net", "--input", "5", "--arg", "classes=3")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my model.py").write_text("\ufeff" + SCRIPT, encoding="utf-8", newline="\r\n")
    return tmp_path


def test_a_file_with_a_checkpoint(cli, folder):
    trained = nn.Sequential(nn.Linear(5, 4), nn.ReLU(), nn.Linear(4, 3))
    torch.save({"model": nn.DataParallel(trained).state_dict()}, "trained.pt")
    code, out, err = cli(*NET, "--weights", "trained.pt")
    assert (code, out.split()) == (0, ["net.yaml", "net.safetensors"])
    assert "39 parameters" in err
    assert cli("check", "net.yaml", "--strict")[0] == 0
    ours = archspec.load("net.yaml").to_torch("net.safetensors")
    assert_same_logits(ours, trained, sample_inputs((5,)))
    assert len(list(folder.iterdir())) == 4


def test_nothing_is_overwritten_unless_asked(cli, folder):
    for name in ("net.safetensors", "net.yaml"):
        (folder / name).write_text("mine")
        code, _, err = cli(*NET, "--save-weights")
        assert (code, (folder / name).read_text()) == (1, "mine")
        assert f"{name} already exists" in err
    assert cli(*NET, "--force")[0] == 0
    assert archspec.load("net.yaml").params == 39
    assert (folder / "net.safetensors").read_text() == "mine"


def test_the_checkpoint_is_never_replaced(cli):
    save_file({"0.weight": torch.zeros(1)}, "net.safetensors")
    code, _, err = cli(*NET, "--weights", "net.safetensors", "--force")
    assert code == 1
    assert "would replace net.safetensors" in err


def test_an_instance_and_a_sole_class(cli):
    assert cli("import", "my model.py:built", "--input", "5")[:2] == (0, "built.yaml\n")
    assert cli("import", "my model.py", *NET[2:])[:2] == (0, "my model.yaml\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["torchvision:resnet51"], "did you mean torchvision:resnet5"),
        (["resnet50"], "write torchvision:resnet18"),
        (["missing.py:Net"], "there is no file missing.py"),
        (["model.pt"], "holds weights"),
        (["my model.py:Other"], "its classes are Net"),
        (["my model.py:Net"], "--arg num_classes=10"),
        (["my model.py:built"], "--input 1,28,28"),
        (["my model.py:built", "--input", "6"], "in 0 (Linear)"),
        (["my model.py:built", "-o", "my model.py"], "no name for a spec"),
        (["broken.py:Net"], "running broken.py failed on line 2: ZeroDivisionError"),
        ([*NET[1:], "--weights", "other.pt"], "it lacks 0.bias, 2.weight, 2.bias"),
    ],
)
def test_faults_are_named_and_write_nothing(cli, folder, arguments, message):
    (folder / "broken.py").write_text("import torch\n1 / 0\n")
    torch.save({"0.weight": torch.zeros(4, 5)}, "other.pt")
    code, out, err = cli("import", *arguments)
    assert (code, out) == (1, "")
    assert message in err
    assert len(list(folder.iterdir())) == 3


def test_torchvision(cli):
    source = ("torchvision:squeezenet1_1", "--input", "3,48,48")
    assert cli("import", *source, "--arg", "num_classes=1000")[0] == 0
    assert archspec.load("squeezenet1_1.yaml").params == 1_235_496


def test_missing_timm_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    code, _, err = cli("import", "timm:resnet18")
    assert code == 1
    assert "pip install timm" in err


def test_timm():
    timm = pytest.importorskip("timm")
    inputs = sample_inputs((3, 64, 64), count=4)
    model = calibrate(timm.create_model("convnext_atto", drop_path_rate=0.11), inputs)
    net = archspec.from_torch(model, (3, 64, 64))
    assert_same_logits(net.to_torch(net.weights), model, inputs)
    assert "repeat: 6, drop: ($i + 4) / 100" in net.text


def test_saved_weights_keep_their_published_settings(cli, folder):
    (folder / "hub").mkdir()
    model = nn.Sequential(nn.Linear(5, 4), nn.ReLU(), nn.Linear(4, 3))
    save_file(model.state_dict(), folder / "hub/model.safetensors")
    settings = {"mean": [0.5], "std": [0.25], "crop_pct": 0.875, "interpolation": "bicubic"}
    config = {"label_names": ["a", "b", "ç"], "pretrained_cfg": settings}
    (folder / "hub/config.json").write_text(json.dumps(config))
    assert cli(*NET, "--weights", "hub")[0] == 0
    saved = archspec.read_weights("net.safetensors")
    assert (saved.mean, saved.std, saved.crop_fraction) == ((0.5,), (0.25,), 0.875)
    assert (saved.interpolation, saved.classes) == ("bicubic", ("a", "b", "ç"))
