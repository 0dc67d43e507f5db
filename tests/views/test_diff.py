import archspec
from archspec.language.sources import bundled_specs
from archspec.views.diff import compare


def changes(name, old, new):
    text = bundled_specs()[name].read_text(encoding="utf-8")
    assert old in text
    found = compare(archspec.loads(text).graph, archspec.loads(text.replace(old, new, 1)).graph)
    return [(change.change, change.name, change.params) for change in found]


def test_one_insertion_is_one_line_although_names_shift():
    inserted = "  - conv: {out: 8, padding: 1, activation: relu}\n  - maxpool"
    assert changes("lenet5", "  - maxpool", inserted) == [("added", "conv2", (3 * 3 * 6 + 1) * 8)]


def test_a_removal_and_a_change():
    assert changes("lenet5", "  - fc: {out: 84, activation: relu}", "") == [
        ("removed", "fc2", -10_164)
    ]
    assert changes("lenet5", "out: 84", "out: 80") == [("changed", "fc2", -4 * 121)]


def test_another_spelling_is_no_change():
    assert changes("lenet5", "maxpool: 2", "maxpool: {kernel: [2, 2], stride: 2, name: p}") == []


def test_one_more_repetition_is_one_line():
    assert changes("resnet18", "repeat: 2", "repeat: 3") == [("added", "layer1.2", 73_984)]


def test_rewiring_is_a_change():
    text = "input: [2]\nlayers: [relu: {name: a}, tanh, add: [prev, %s]]"
    (change,) = compare(archspec.loads(text % "a").graph, archspec.loads(text % "input").graph)
    assert change.details == "from [tanh1, a] → [tanh1, input]"


def test_the_command_gives_the_totals(cli):
    code, out, _ = cli("diff", "lenet5", "lenet5_rgb")
    assert code == 0
    assert "shape 1×32×32 → 3×32×32" in out
    assert "params: 61,706 → 62,006 (+300" in out
