"""Input past a limit is refused, and any text gives a network or a SpecError."""

import os
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import archspec
from archspec.compiler.spec import Spec
from archspec.emit.pytorch import pytorch_source
from archspec.language.diagnostics import Source
from archspec.language.sources import bundled_specs
from archspec.views.explain import explain_text
from archspec.views.rows import table_rows
from archspec.views.summary import json_report

ROUNDS = int(os.environ.get("ARCHSPEC_FUZZ_ROUNDS", "300"))
HEAD = "input: [2]\n"


def chain(count, template, first):
    return first + "".join(template.format(i=i + 1, before=i) for i in range(count))


PAST_A_LIMIT = {
    "size": HEAD + "layers: [relu]\n" + "#" * 2_000_000,
    "aliases": chain(40, "a{i}: &a{i} [*a{before}, *a{before}]\n", "a0: &a0 [1]\n"),
    "alias depth": chain(60, "a{i}: &a{i} [*a{before}]\n", "a0: &a0 [1]\n"),
    "nesting": HEAD + "layers: " + "[" * 100_000,
    "repeat": HEAD + "layers: [relu: {repeat: 1000000000000}]",
    "repeats of repeats": HEAD + "layers: [seq: {repeat: 9999, layers: [relu: {repeat: 9999}]}]",
    "repeats of nothing": HEAD
    + "layers: [seq: {repeat: 9999, layers: [relu: {repeat: 9999, if: false}]}]",
    "doubling blocks": HEAD
    + chain(40, "  b{i}: {{layers: [b{before}, b{before}]}}\n", "blocks:\n  b0: {layers: [relu]}\n")
    + "layers: [b40]",
    "block depth": HEAD
    + chain(60, "  b{i}: {{layers: [b{before}]}}\n", "blocks:\n  b0: {layers: [relu]}\n")
    + "layers: [b60]",
    "power": HEAD + "vars: {n: 9}\nlayers: [fc: $n ** $n ** $n ** $n]",
    "tensor": "input: [2000000000, 2000000000, 2000000000]\nlayers: [relu]",
}


@pytest.mark.parametrize("text", PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_past_a_limit(text):
    with pytest.raises(archspec.SpecError) as caught:
        archspec.loads(text)
    assert [found.code for found in caught.value.diagnostics] == ["limit"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a: &a [*a]", "cannot contain itself"),
        (HEAD + "blocks: {a: {layers: [b]}, b: {layers: [a]}}\nlayers: [a]", "calls itself"),
        (HEAD + "layers: !!python/object/apply:os.getpid []", "plain data"),
        (HEAD + f"layers: [fc: {'9' * 5000}]", "whole number"),
        (
            HEAD
            + "layers: [relu]\n"
            + chain(40, "  a{i}: [$a{before}, $a{before}]\n", "vars:\n  a0: 1\n"),
            "10,000",
        ),
    ],
)
def test_other_refusals(text, says):
    with pytest.raises(archspec.SpecError, match=says):
        archspec.loads(text)


def test_a_trillion_parameters_are_only_counted():
    assert archspec.loads("input: [1000000]\nlayers: [fc: 1000000]").params == 10**12 + 10**6


def survives(text):
    """Check `text` as the command would; returns whether it is a network."""
    spec = Spec(Source("fuzz.yaml", text), lenient=True)
    assert all(found.hint and found.line >= 1 and str(found) for found in spec.diagnostics)
    assert json_report(spec)["ok"] == (not spec.errors)
    if spec.has_graph:
        explain_text(table_rows(spec.graph))
        table_rows(spec.graph, depth=1)
    if not spec.errors:
        compile(pytorch_source(spec.graph), "generated", "exec")
        assert archspec.loads(spec.to_yaml()).params == spec.graph.params
    return not spec.errors


@settings(max_examples=ROUNDS)
@given(st.text() | st.text("-:{}[],&*!|>'\"#$ \n\tainputlyers01"))
def test_any_text(text):
    assert not survives(text)


PIECES = [*"+-*/%()[],<> 019.", "**", "//", "==", "$a", "$xs", "$w", "$in", "$i", "$m"]
PIECES += [" if ", " else ", " and ", " not ", "min(", "round8(", "len(", "1e308", "null", '"s"']


@settings(max_examples=ROUNDS)
@given(st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_expression(pieces):
    layer = f"fc: {{out: '$a * {''.join(pieces)}', repeat: 2}}"
    head = f"{HEAD}vars: {{a: 3, xs: [1, 2], w: relu, m: {{k: 1}}}}\n"
    survives(f"{head}blocks: {{b: {{layers: [{layer}]}}}}\nlayers: [b]")


VALUES = re.findall(
    r"\S+", "0 -1 1 2 1.5 1e30 true null [] {} {a} [[]] [1,2] [a] '' same x $in $i prev"
)
KEYS = re.findall(r"\w+", "name from repeat first if like layers layer weights init groups inputs")


def mutated(rng, text):
    words = re.findall(r"[\w$.]+|\[[^\[\]]*\]|\s+|.", re.sub(r"#.*", "", text))
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([i for i, word in enumerate(words) if word.strip(" \n:,-{}")])
        extra = f"{words[at]}, {rng.choice(KEYS)}: {rng.choice(VALUES)}"
        words[at] = rng.choice([rng.choice(VALUES), rng.choice(KEYS), rng.choice(words), extra, ""])
    return "".join(words)


def test_damaged_bundled_specs():
    rng = random.Random(0)
    texts = [path.read_text(encoding="utf-8") for path in bundled_specs().values()]
    valid = [survives(mutated(rng, rng.choice(texts))) for _ in range(ROUNDS)]
    assert any(valid) and not all(valid)
