"""Specs as people save and type them give the clean file's result."""

import codecs
from pathlib import Path

import pytest

import archspec

CLEAN = """name: Réseau 网络
input: [1, 28, 28]  # 通道，高，宽
layers:
  - conv: {out: 10, kernel: 5, bias: false, activation: relu}
  - conv: {out: 10, kernel: 5, bias: false, activation: relu, stride: 2}
  - fc: 10
train: {lr: 0.0001}
"""
SAVED = {
    "BOM": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "Notepad's Unicode": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "document marks": f"---\n{CLEAN}...\n".encode(),
    "quoted numbers": CLEAN.replace("10", '"10"').replace("28", "'28'").encode(),
    "leading zero": CLEAN.replace("10", "010").encode(),
    "exponent": CLEAN.replace("0.0001", "1e-4").encode(),
    "no": CLEAN.replace("false", "no").encode(),
    "letter case": CLEAN.replace("relu", "ReLU")
    .replace("conv", "Conv")
    .replace("fc", "FC")
    .encode(),
    "merges": CLEAN.replace("conv: {", "conv: &c {", 1)
    .replace("{out: 10, kernel: 5, bias: false, activation: relu, ", "{<<: *c, ")
    .encode(),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_same_result(data, tmp_path):
    path = tmp_path / "mon réseau (1).yml"
    path.write_bytes(data)
    saved, clean = archspec.load(path), archspec.loads(CLEAN)
    assert (str(saved), saved.train.lr) == (str(clean), 0.0001)


def test_a_legacy_encoding_is_named(tmp_path):
    path = tmp_path / "net.yaml"
    path.write_bytes("input: [2]\nlayers: [fc: 2]  # entrée\n".encode("cp1252"))
    with pytest.raises(archspec.SpecError, match=r"(?s)not UTF-8.*net\.yaml:2:24"):
        archspec.load(path)


def test_a_spec_stored_with_the_first_release():
    network = archspec.load(Path(__file__).with_name("stored_spec.yaml"))
    assert (network.name, network.warnings) == ("Stored <spec> & 网络", ())
    assert [node.shape for node in network.graph.outputs] == [(4,), (10, 17, 17)]
    assert {key: tuple(tensor.shape) for key, tensor in network.to_torch().named_parameters()} == {
        "edges.weight": (2, 3, 3, 3),
        "stage.0.conv1.weight": (4, 2, 3, 3),
        "stage.0.main.weight": (4,),
        "stage.0.main.bias": (4,),
        "stage.0.shortcut.0.weight": (4, 2, 1, 1),
        "stage.1.conv1.weight": (8, 4, 3, 3),
        "stage.1.main.weight": (8,),
        "stage.1.main.bias": (8,),
        "stage.1.shortcut.0.weight": (8, 4, 1, 1),
        "scores.weight": (4, 10 * 9 * 9),
        "scores.bias": (4,),
    }
    assert (network.train.lr, network.train.optimizer.options.momentum) == (0.01, 0.8)
