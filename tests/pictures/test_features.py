from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from PIL import Image

import archspec
from archspec.compiler.spec import Spec
from archspec.language.sources import bundled_specs
from archspec.runtime import feature_sheet
from archspec.runtime.feature_maps import grad_cam
from archspec.training.inspection import Inspection, logits_of
from archspec.views.pictures.engine import to_bytes

# The textbook example of a vertical edge filter.
MATRIX = ["3 0 1 2 7 4", "1 5 8 9 3 1", "2 7 2 5 1 3", "0 1 3 1 7 8", "4 2 1 6 2 8", "2 4 5 2 3 9"]
EDGES = "-5 -4 0 8 -10 -2 2 3 0 -2 -4 -7 -3 -2 -3 -16"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("apart", [",", ";", "\t", ", "])
def test_worked_example(cli, tmp_path, apart, encoding):
    file = tmp_path / "m.csv"
    file.write_bytes("".join(row.replace(" ", apart) + "\r\n" for row in MATRIX).encode(encoding))
    code, out, _ = cli("features", "edges", file)
    assert code == 0 and f"edges: 2×4×4 channel 0 {EDGES} channel 1" in " ".join(out.split())


def test_npy_and_bad_matrices(cli, tmp_path):
    np.save(tmp_path / "m.npy", np.loadtxt(MATRIX, dtype=np.uint8))
    assert EDGES in " ".join(cli("features", "edges", tmp_path / "m.npy")[1].split())
    assert "is 1×6×6, but the input is 1×32×32" in cli("features", "lenet5", tmp_path / "m.npy")[2]
    for text, cause in [("1,2\n3", "m.csv:2"), ("a,b\n1,2", "not a number"), ("", "empty")]:
        (tmp_path / "m.csv").write_text(text)
        code, _, error = cli("features", "edges", tmp_path / "m.csv")
        assert code == 1 and cause in error


def test_edges_need_no_training_and_the_photo_is_safe(cli, tmp_path):
    photo, out = tmp_path / "p.png", tmp_path / "out.png"
    Image.fromarray(np.pad(np.full((64, 64), 255, np.uint8), 32)).save(photo)
    code, _, error = cli("features", "edges", photo, "-o", out)
    assert code == 0 and "random" not in error
    maps = np.asarray(Image.open(out))[-360:-50].astype(int)
    red = maps[..., 0] - maps[..., 2] > 100
    left, right = red[:, :630], red[:, 630:]
    assert left.any(1).sum() > 10 * left.any(0).sum() > 0  # a vertical line
    assert right.any(0).sum() > 10 * right.any(1).sum() > 0
    before = photo.read_bytes()
    assert cli("features", "edges", photo, "-o", photo)[0] == 1 and photo.read_bytes() == before


def test_grad_cam_equals_class_activation_map():
    """After a global average pool and one fc, the two are the same up to a factor."""
    layers = "conv: {out: 5, activation: relu}, global_avgpool, fc: {out: 3, activation: softmax}"
    net = archspec.loads(f"input: [1, 9, 9]\nlayers: [{layers}]")
    torch.manual_seed(1)
    module, sample = net.to_torch().eval(), torch.randn(1, 9, 9)
    expected = torch.einsum("c,chw->hw", module.fc1.weight[2], module.conv1(sample).relu()).relu()
    found = grad_cam(module, net.graph, logits_of(net.graph), sample, 2)
    torch.testing.assert_close(found.heat, expected / expected.max())


def test_a_run(cli, tmp_path, monkeypatch):
    scenes = []
    monkeypatch.setattr(feature_sheet, "to_bytes", lambda s, f: scenes.append(s) or to_bytes(s, f))
    labels = [f'猫{index % 2} <b>&amp; "x" {{y}} \\N' for index in range(20)]
    pixels = np.random.default_rng(0).integers(0, 256, (20, 1, 8, 8), np.uint8)
    net = archspec.loads("input: [1, 8, 8]\nlayers: [conv: 2, fc: 2]")
    archspec.train(net, (pixels, labels), out=tmp_path / "run", epochs=1, quiet=True)
    Image.fromarray(pixels[0, 0]).save(tmp_path / "p.png")
    command = ("features", tmp_path / "run", tmp_path / "p.png", "-o", tmp_path / "o.png")
    assert cli(*command)[0] == 0
    width, height = Image.open(tmp_path / "o.png").size
    assert width <= 1920 and height <= 1080
    assert "did you mean conv1" in cli(*command, "--layer", "conv")[2]

    weights = ("--weights", tmp_path / "run" / "weights.safetensors")
    assert cli("features", tmp_path / "run" / "spec.yaml", *command[2:], *weights)[0] == 0
    assert len(scenes) == 2
    for scene in scenes:  # as Graphviz reads them when it makes the PNG
        drawn = [text.text for text in ElementTree.fromstring(to_bytes(scene, "svg")).iter()]
        assert any(f"p.png · predicted class: {label}" in drawn for label in labels)


def test_a_block_by_name_and_a_signal_in_a_column(cli, tmp_path):
    spec, signal = tmp_path / "n.yaml", tmp_path / "s.csv"
    layers = "[conv: {weights: [1, 0, -1]}, relu]"
    spec.write_text(f"input: [1, 4]\nlayers: [seq: {{name: slope, layers: {layers}}}]")
    signal.write_text("5\n4\n1\n2\n3\n")
    out = cli("features", spec, signal, "--layer", "input", "--layer", "slope")[1]
    assert out.split()[-4:] == ["1×3", "4", "2", "0"]


def test_a_deep_residual_network_shows_the_ends_of_its_blocks():
    spec = Spec(bundled_specs()["resnet18_cifar"])
    stages = Inspection(spec, None, None)._stages(8)
    assert [node.kind for node in stages] == ["batchnorm"] + ["add"] * 7
