import io
import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pygraphviz
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import archspec
from archspec.language.sources import bundled_specs
from archspec.views.pictures.folding import diagrams
from archspec.views.pictures.options import Options
from archspec.views.pictures.painter import Painter
from archspec.views.pictures.scene import Text
from archspec.views.pictures.theme import THEMES
from archspec.views.pictures.volumes import Volumes

STYLES = ["graph", "volumes"]
TITLE = "卷积网络 <b>&amp; \"x\" {y} \\N 'z' \\"
RESIDUAL = "{conv: {out: 4, padding: 1}}, batchnorm, {add: {from: [prev, N], name: M}}"
ODD = {
    "deep": "input: [1, 8, 8]\nlayers: [" + "{conv: {out: 4, padding: 1}}, relu, " * 1500 + "]",
    "irregular": "input: [4]\nlayers: [" + "".join(f"fc: {n}, " for n in range(1, 400)) + "]",
    "residual": "input: [4, 8, 8]\nlayers: [{identity: {name: a0}}, "
    + ", ".join(RESIDUAL.replace("N", f"a{n}").replace("M", f"a{n + 1}") for n in range(60))
    + "]",
    "video": "input: [3, 16, 32, 32]\nlayers: [conv: 8, maxpool: 2, conv: 16, fc: 5]",
    "heads": "inputs: {a: [3, 16, 16], b: [7], unused: [2]}\noutputs: [x, y]\nlayers: "
    "[conv: {out: 4, from: a}, fc: 8, concat: [prev, b], fc: {out: 9, name: t}, "
    "fc: {out: 2, name: x}, fc: {out: 3, from: t, name: y}]",
    "flat_u": "input: [2, 8, 8]\nlayers: [conv: {out: 2, kernel: 1, name: a, repeat: 2}, "
    "maxpool: 2, relu: {name: b}, maxpool: 2, upsample, add: {from: [prev, b], activation: relu}, "
    "upsample, concat: [prev, a], conv: 2]",
    "wordy": f"name: {'很长的标题 long title ' * 12}\ninput: [1, 8, 8]\n"
    f"layers: [conv: {{out: 2, name: {'卷积层' * 15}}}, fc: {{out: 2, name: {'w' * 60}}}]",
}


def texts(svg):
    return [e.text for e in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def assert_ready_for_a_slide(picture):
    root = ElementTree.fromstring(picture.render("svg"))
    width, height = float(root.get("width")), float(root.get("height"))
    assert width <= 1920 and height <= 1080
    assert min(float(text.get("font-size")) for text in root.iterfind(".//{*}text")) >= 12
    boxes = []
    for mark in picture.scene.marks:
        if isinstance(mark, Text):
            left = mark.x - mark.width / 2 * (mark.anchor == "middle")
            top, bottom = mark.y - mark.size / 2, mark.y + mark.size / 2
            boxes.append((left, top, left + mark.width, bottom, mark.text))
            assert left >= 0 and top >= 0 and left + mark.width <= width and bottom <= height
    for a, b in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], (a, b)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", [*bundled_specs(), *ODD])
def test_fits_a_slide(name, style):
    net = archspec.loads(ODD[name]) if name in ODD else archspec.load(name)
    assert_ready_for_a_slide(net.draw(style=style))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 30)), min_size=1, max_size=30))
def test_any_wiring_fits_a_slide(steps):
    layers = ["identity: {name: n0}"]
    for index, (merges, back) in enumerate(steps, 1):
        source = f"n{back % index}"
        merge, conv = f"add: {{from: [prev, {source}]", "conv: {out: 2, kernel: 1"
        layers.append(f"{merge if merges else conv}, name: n{index}}}")
    net = archspec.loads(f"input: [2, 4, 4]\nlayers: [{', '.join(layers)}]")
    for style in STYLES:
        assert_ready_for_a_slide(net.draw(style=style))


def test_shapes_kernels_and_folding():
    lenet = texts(archspec.load("lenet5").draw().render("svg"))
    assert {"1×32×32", "6×28×28", "16×5×5", "conv 5×5", "stride 2"} <= set(lenet)
    resnet = archspec.load("resnet50")
    counts = re.findall(r"bottleneck ×(\d)", resnet.draw().render("svg").decode())
    assert counts == ["3", "4", "6", "3"]
    assert "conv 1×1" in texts(resnet.draw().render("svg"))
    assert "conv 1×1" not in texts(resnet.draw(depth=1).render("svg"))
    assert any("shares" in text for text in texts(archspec.load("siamese").draw().render("svg")))


def test_shading_and_theme():
    svg = archspec.load("lenet5").draw(shade="params", theme="dark").render("svg")
    heaviest = ElementTree.fromstring(svg).find(".//*[@data-layer='fc1']/{*}path")
    assert heaviest.get("fill") == THEMES["dark"].heat(1)
    assert any("48.1k params" in text for text in texts(svg))


def test_formats_and_titles():
    picture = archspec.load("resnet18", name=TITLE).draw()
    assert TITLE in texts(picture.render("svg"))
    size = Image.open(io.BytesIO(picture.render("png"))).size
    assert size == (picture.scene.width, picture.scene.height)
    assert picture.render("pdf").startswith(b"%PDF")
    dot = pygraphviz.AGraph(string=picture.render("dot").decode())
    drawn = texts(dot.draw(format="svg", prog="dot"))
    assert TITLE in drawn and "⊕" in drawn


def test_same_bytes_and_no_framework(tmp_path):
    script = (
        "import sys; from archspec.cli.main import main; main(['draw', 'googlenet']);"
        "assert not {'torch', 'numpy', 'networkx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    again = archspec.load("googlenet").draw().render("svg")
    assert (tmp_path / "googlenet.svg").read_bytes() == again


@pytest.mark.parametrize("style", STYLES)
def test_a_shape_error_is_drawn_in_red(cli, tmp_path, style):
    spec, out = tmp_path / "bad.yaml", tmp_path / "bad.svg"
    spec.write_text("input: [1, 8, 8]\nlayers: [conv: 4, add: [prev, input], conv: 4, fc: 2]")
    code, _, error = cli("draw", spec, "-o", out, "--style", style)
    assert code == 1 and "shape-mismatch" in error
    assert f'stroke="{THEMES["light"].error}"' in out.read_text(encoding="utf-8")
    assert {"4×6×6", "?"} <= set(texts(out.read_bytes()))


def test_no_spec_and_no_overwriting(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, _, error = cli("draw")
    assert code == 1 and "archspec draw lenet5" in error
    text = "input: [4]\nlayers: [fc: 2]"
    for name in ("a.yaml", "b.yml", "odd.svg"):
        Path(name).write_text(text)
    Path("compose.yaml").write_text("services: {}")
    assert cli("draw")[:2] == (0, "a.svg\nb.svg\n")
    for name in ("a.yaml", "odd.svg"):
        assert cli("draw", name, "-o", name)[0] == 1
        assert Path(name).read_text() == text


def test_notebook_display():
    html = archspec.load("lenet5", name=TITLE)._repr_html_()
    assert "<svg" in html and "<table>" in html and "48,120" in html and "<b>" not in html


def places(picture):
    return {mark.text: (mark.x, mark.y) for mark in picture.scene.marks if isinstance(mark, Text)}


def test_unet_is_a_u():
    at = places(archspec.load("unet").draw())
    for level in (1, 2, 3):
        (left, y), (right, same_y) = at[f"down{level}"], at[f"up{4 - level}"]
        assert left < right and y == same_y < at[f"down{level + 1}"][1]


@pytest.mark.parametrize(("name", "count"), [("mobilenet_v2", 5), ("densenet121", 4)])
def test_folded_volumes_show_their_skips(name, count):
    graph = archspec.load(name).graph
    diagram = next(diagrams(graph, 1, 0))
    assert len(Volumes(graph, diagram.backbone, Painter(diagram, Options()), 100).skips) == count


def test_volumes_run_from_the_inputs_to_the_named_outputs():
    net = archspec.loads(
        "inputs: {image: [4], meta: [2]}\noutputs: [mu, sigma]\nlayers: [fc: {out: 3, name: a}, "
        "fc: {out: 8, from: meta}, concat: {from: [a, prev], name: both}, "
        "fc: {out: 2, name: mu}, fc: {out: 2, name: sigma, from: both}]"
    )
    at = places(net.draw(style="volumes"))
    assert at["meta"][0] < at["concat"][0] < at["mu"][0] < at["sigma"][0]
