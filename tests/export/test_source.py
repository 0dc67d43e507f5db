"""How the generated source reads, and that users' text stays text in it."""

import ast
import json
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import archspec
from archspec.emit.trained import run_constants
from archspec.layers.kinds import KINDS

FRAMEWORKS = pytest.mark.parametrize("framework", ["pytorch", "keras"])
TEXT = st.text("\"'\\#{}() \n\r\x00é网.;") | st.sampled_from(['"""', "ops.x", "a\\", "Scale("])


def network(title):
    return archspec.loads(f"name: {json.dumps(title)}\ninput: [4]\nlayers: [{{fc: 2}}]")


@FRAMEWORKS
@given(title=TEXT)
@example(title='"""; import os; """')
@example(title='\\""""')
def test_a_title_stays_inside_the_docstring(framework, title):
    net = network(title)
    hostile, plain = (ast.parse(each.to_source(framework)) for each in (net, network("a")))
    assert ast.get_docstring(hostile, clean=False).startswith(f"{net.name}: takes")
    assert [type(node) for node in ast.walk(hostile)] == [type(node) for node in ast.walk(plain)]


@given(st.lists(TEXT, max_size=30), TEXT)
def test_class_names_and_file_names_stay_text(classes, word):
    weights, names, record = ast.parse(run_constants(word, classes, {"columns": [word]})).body
    assert weights.value.args[0].value == word
    assert ast.literal_eval(names.value) == classes
    assert ast.literal_eval(record.value) == {"columns": [word]}


@FRAMEWORKS
def test_an_activation_parameter_is_one_argument(framework):
    source = archspec.load("mobilenet_v3_small").to_source(framework)
    arguments = [node.arg for node in ast.walk(ast.parse(source)) if isinstance(node, ast.arg)]
    assert [name for name in arguments if "activation" in name] == ["activation"]


@FRAMEWORKS
def test_a_fraction_stays_an_expression(framework):
    assert "0.1 * index / 17" in archspec.load("convnext_tiny").to_source(framework)


@FRAMEWORKS
def test_a_loops_index_is_not_taken_for_the_blocks(framework):
    text = """
    input: [2, 9, 9]
    blocks: {b: {layers: [{conv: {out: 2, kernel: $i + 1, repeat: 1}}]}}
    layers: [b]
    """
    assert "index" not in archspec.loads(text).to_source(framework)


def test_a_seq_without_modules_leaves_none_behind():
    net = archspec.loads("input: [4]\nlayers: [{seq: [{add: [input, input]}, {slice: [0, 2]}]}]")
    assert list(net.to_torch().children()) == []


def test_a_chain_that_ends_in_an_activation_is_a_sequential():
    net = archspec.loads("input: [4]\nlayers: [{seq: [{fc: 3}, {batchnorm: {activation: relu6}}]}]")
    assert [type(m).__name__ for m in net.to_torch().seq1] == ["Linear", "BatchNorm1d", "ReLU6"]


def test_the_page_of_names_has_every_kind():
    page = (Path(__file__).parents[2] / "docs" / "names.md").read_text("utf-8")
    assert [kind for kind in KINDS if f"`{kind}`" not in page] == []
