"""The examples in the README and docs/ run, and the generated and listed parts are current.

A page's blocks run in order in one folder. In `sh` and `console` blocks the `archspec` commands
run, and the lines shown under a `$` must be in that command's output. A block with a `title` is
saved as that file, and one after a `<!-- not run: why -->` comment is left out.
"""

import ast
import re
import runpy
import shlex
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import archspec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'(<!-- not run.*\n)? *```(\w+)(?: title="(.+)")?\n((?:.*\n)*?) *```')


def make_photos(folder):
    rng = np.random.default_rng(0)
    for name in ("cats", "dogs"):
        (folder / name).mkdir(parents=True)
        for number in range(5):
            pixels = rng.integers(256, size=(40, 50, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.jpg")
    Image.fromarray(pixels).save(folder.parent / "photo.jpg")


def run_commands(text, cli):
    for command, shown in re.findall(
        r"(?m)^(?:\$ )?archspec (.*)\n((?:(?!\$ |archspec ).*\n)*)", text
    ):
        code, out, err = cli(*shlex.split(command, comments=True))
        assert code == shown.startswith("error"), f"{command}\n{err}"
        printed = [line.split() for line in (out + err).splitlines()]
        for line in shown.splitlines():
            assert line.split() in printed, f"{command}\n{out}{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    make_photos(tmp_path / "photos")
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for skipped, language, title, block in BLOCK.findall(text):
        block = textwrap.dedent(block)
        if title:
            Path(title).write_text(block, encoding="utf-8")
        if skipped:
            continue
        if language == "yaml" and re.search(r"(?m)^inputs?:", block):
            assert not archspec.loads(block).warnings
        elif language in ("sh", "console"):
            run_commands(block, cli)
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_layer_reference_is_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_layers.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "run docs/make_layers.py"


def test_every_code_is_listed():
    makers = {"Problem", "LayerError", "SizeError", "Diagnostic", "error", "warning", "about"}
    used = set()
    for path in (ROOT / "archspec").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] in makers:
                words = [a.value for a in call.args[:-2] if isinstance(a, ast.Constant)]
                used |= {word for word in words if re.fullmatch(r"[a-z-]+", str(word))}
    listed = re.findall(r"(?m)^\| `([a-z-]+)` \|", (ROOT / "docs/errors.md").read_text("utf-8"))
    assert used - {"error", "warning"} == set(listed)


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"(?m)^python3 .*pytest$", PAGES[0].read_text(encoding="utf-8"))[0]
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")
