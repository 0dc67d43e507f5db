import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import archspec
from archspec.cli.main import COMMANDS
from archspec.language.diagnostics import display_width
from archspec.views import formats
from archspec.views.rows import table_rows
from archspec.views.table import text_table

BROKEN = "input: [1, 4, 4]\nlayers:\n  - conv: 2\n  - maxpool: 3\n  - relu\n"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*words, **options):
    return subprocess.run([sys.executable, *words], **({"capture_output": True} | options))


def test_a_bundled_spec_from_any_folder(cli):
    code, out, err = cli("check", "lenet5.yaml")
    assert code == 0
    assert re.search(r"conv1 +conv +6 k5 relu +6×28×28 +156 +117,600 +5\n", out)
    assert re.search(r"total +61,706 +416,520", out)
    assert "bundled" in err


def test_a_local_file_wins_and_new_never_overwrites(cli, tmp_path):
    assert cli("new", "lenet5")[0] == 0
    (tmp_path / "lenet5.yaml").write_text("input: [12]\nlayers: [fc: 8]")
    assert cli("new", "lenet5")[0] == 1
    _, out, err = cli("check", "lenet5")
    assert "104" in out
    assert "bundled" not in err


def test_a_missing_file(cli):
    assert cli("check", "lenet.yaml") == (
        1,
        "",
        "error: there is no spec lenet.yaml\n  hint: did you mean lenet5?\n",
    )
    assert cli("check", "./lenet5.yaml")[0] == 1


def test_json(cli):
    report = json.loads(cli("check", "lenet5", "--format", "json")[1])
    keys = ("name", "kind", "shape", "params", "macs", "receptive_field")
    assert [report["layers"][0][key] for key in keys] == [
        "conv1",
        "conv",
        [6, 28, 28],
        156,
        117_600,
        5,
    ]
    assert (
        report["totals"].items()
        >= {"params": 61_706, "trainable_params": 61_706, "macs": 416_520}.items()
    )
    assert (report["name"], report["diagnostics"]) == ("LeNet-5", [])


@pytest.mark.parametrize(("text", "line", "column"), [(BROKEN, 4, 5), ("input: [1\n", 1, 8)])
def test_json_with_errors(cli, tmp_path, text, line, column):
    (tmp_path / "net.yaml").write_text(text)
    code, out, _ = cli("check", "net.yaml", "--format", "json")
    report = json.loads(out)
    (found,) = report["diagnostics"]
    assert (code, found["severity"], found["line"], found["column"]) == (1, "error", line, column)
    assert report["totals"]["params"] is None


def test_one_bad_spec_among_several_fails_the_run(cli, tmp_path):
    (tmp_path / "net.yaml").write_text(BROKEN)
    code, out, err = cli("check", "net.yaml", "nothing.yaml", "lenet5")
    assert code == 1
    assert "lenet5: ok" in out
    assert "net.yaml:4:5" in err


def test_strict(cli, tmp_path):
    (tmp_path / "net.yaml").write_text("input: [3]\nlayers: [fc: 4, fc: 2]")
    assert cli("check", "net.yaml")[0] == 0
    assert cli("check", "net.yaml", "--strict", "--quiet")[:2] == (1, "")


def test_set_input_depth_and_channels_last(cli):
    options = ("--set", "classes=10", "--input", "3,64,64", "--depth", "1", "--channels-last")
    out = cli("check", "resnet18", *options)[1]
    assert re.search(r"layer2 +basic +×2 width 128 stride 2 then 1 +8×8×128 +525,568", out)
    assert "11,181,642" in out
    assert "32×32" in cli("check", "siamese", "--input", "1x32x32", "--depth", "1")[1]


@pytest.mark.parametrize("words", [["--set", "classes"], ["--input", "big"], ["--depth", "0"]])
def test_wrong_usage(cli, words):
    assert cli("check", "lenet5", *words)[0] == 2


def test_csv_sums_to_the_total(cli):
    rows = list(csv.DictReader(io.StringIO(cli("check", "lenet5", "--format", "csv")[1])))
    assert sum(int(row["params"]) for row in rows) == 61_706


@given(st.text() | st.text("|\\{}&%$#_^~<>[]=\"',\n *`"))
def test_no_text_changes_the_structure_of_a_table(text):
    spec = "input: [2]\nvars: {v: 1}\nblocks: {b: {params: [p], layers: [relu]}}\nlayers: [b: $v]"
    graph = archspec.loads(spec, name=f"t{text}", v=f"={text.replace('$', '')}").graph
    rows = table_rows(graph, depth=1)
    cells = list(csv.reader(io.StringIO(formats.csv_table(graph, rows))))
    assert [len(line) for line in cells] == [7, 7]
    assert not any(cell.startswith("=") for cell in cells[1])
    markdown = re.sub(r"\\.", "", formats.markdown_table(graph, rows))
    assert [line.count("|") for line in markdown.split("\n")] == [0, 0, 8, 8, 8, 8, 8]
    assert not set(markdown) & set("<>*`[")
    latex = re.sub(
        r"\\\\$|\$\\[a-z]+\$|\\[&%$#_{}]", "", formats.latex_table(graph, rows), flags=re.M
    )
    assert (latex.count("&"), latex.count("{")) == (4 * 6, latex.count("}"))
    assert not set(latex) & set("%$#_^~")


def test_a_narrow_terminal_drops_columns():
    graph = archspec.load("lenet5").graph
    table = text_table(graph, table_rows(graph), width=40)
    assert max(map(display_width, table.splitlines())) <= 40
    assert "61,706" in table


def test_check_is_light_and_suits_an_ascii_terminal():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = command("-X", "importtime", "-m", "archspec", "check", "lenet5", env=environment)
    assert b"6x28x28" in done.stdout
    assert b" pydantic\n" in done.stderr.replace(b"\r", b"")
    assert not re.search(rb"\| +(torch|networkx|numpy)\b", done.stderr)


def test_a_closed_pipe_ends_quietly():
    read, write = os.pipe()
    os.close(read)
    done = command(
        "-m", "archspec", "schema", capture_output=False, stdout=write, stderr=subprocess.PIPE
    )
    os.close(write)
    assert done.returncode != 0
    assert b"Traceback" not in done.stderr
    assert b"Exception" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_message(cli):
    assert cli("new", "lenet5", "-o", "/dev/full", "--force")[::2] == (
        1,
        "error: No space left on device\n",
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(cli, name):
    code, out, _ = cli(name, "--help")
    assert code == 0
    assert re.search(rf"(?is)example.*archspec {name}", out)


def test_list(cli):
    assert re.search(r"lenet5 +1×32×32 +61,706 +LeNet-5", cli("list")[1])


def test_new_takes_a_name_of_ones_own_but_not_a_slip(cli):
    assert cli("new", "mynet")[:2] == (0, "mynet.yaml\n")
    assert "did you mean resnet18?" in cli("new", "resent18")[2]


def test_a_folded_row_says_how_repetitions_differ():
    net = archspec.loads("input: [1, 9, 9]\nlayers: [conv: {out: 2 ** $i, repeat: 3}]")
    assert "×3 1 k3 … 4 k3" in net.table(depth=1)


def test_explain_follows_channels_last(cli):
    assert "32×32×1 → 28×28×6" in cli("check", "lenet5", "--explain", "--channels-last")[1]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles_without_packages(tmp_path):
    graph = archspec.load("convnext_tiny", name='β-VAE λω é "<&%$#_{}~^|\\[>').graph
    table = formats.latex_table(graph, table_rows(graph, depth=1))
    page = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "t.tex").write_text(page, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout
