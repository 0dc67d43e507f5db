"""A whole spec, parsed: its sections, blocks and layers."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from archspec.language.diagnostics import Diagnostic, Place, Problem, Report, Stop, shorten
from archspec.language.entries import Block, Entry
from archspec.language.entry_parser import STRUCTURES, Vocabulary
from archspec.language.expressions import check_names
from archspec.language.limits import MAX_NAMES
from archspec.language.names import (
    RESERVED_FOR_LAYERS,
    RESERVED_FOR_PARAMS,
    RESERVED_FOR_VARS,
    checked_name,
)
from archspec.language.tree import Yaml
from archspec.language.validation import unknown_key
from archspec.language.wiring import Wiring
from archspec.layers.kinds import KINDS

SECTIONS = {
    "name": "The network's title.",
    "input": "The input's shape, channels first and without the batch, such as [3, 32, 32].",
    "inputs": "Several inputs, each with a name and a shape.",
    "vars": "Values that expressions use as $name, and that --set can change.",
    "defaults": "Arguments that every layer of a kind has unless it says otherwise.",
    "blocks": "Named lists of layers, with parameters.",
    "layers": "The layers, in the order in which they run.",
    "outputs": "The names of the output layers; the last layer if left out.",
    "weight_names": "Our key prefixes, mapped to a checkpoint's.",
    "train": "How archspec train trains the network.",
}
_BLOCK_KEYS = ("params", "inputs", "layers")
_SMALLEST_SPEC = "a spec starts with input: [1, 28, 28] and layers:; archspec new lenet5 copies one"


class Document(NamedTuple):
    """Vars, inputs and `train` stay in `tree`, so they can change without parsing again."""

    tree: Yaml
    inputs: tuple[str, ...]
    entries: tuple[Entry, ...]
    outputs: tuple[str, ...]  # slots
    blocks: Mapping[str, Block]
    weight_names: Mapping[str, str | None]


def parse_document(tree: Yaml, report: Report) -> Document:
    """Raises Problem or Stop where there is no network to speak of; the rest is reported."""
    _check_sections(tree, report)
    variables = _names(_section(tree, "vars", report), RESERVED_FOR_VARS, report)
    inputs: tuple[str, ...] = ("input",)
    if "inputs" in tree.data:
        reserved = RESERVED_FOR_LAYERS - {"input"}
        inputs = _names(_section(tree, "inputs", report), reserved, report) or inputs
    definitions = _section(tree, "blocks", report)
    blocks = dict(_read_headers(definitions, variables, report))
    vocabulary = Vocabulary(blocks, variables, report)
    vocabulary.read_defaults(_section(tree, "defaults", report))
    for name, block in blocks.items():
        if not block.broken:
            blocks[name] = _read_body(block, definitions.data[name], variables, vocabulary)
    _refuse_recursion(blocks, report)
    wiring = Wiring(vocabulary, inputs, in_block=False)
    entries = wiring.read(tree.data["layers"], {*variables})
    outputs = []
    for reference in given.as_items() if (given := tree.get("outputs")) else []:
        try:
            outputs.append(wiring.slot_of(reference))
        except Problem as problem:
            report.add(problem.diagnostic)
    slots = tuple(outputs) or (entries[-1].slot,)
    return Document(tree, inputs, entries, slots, blocks, _weight_names(tree, report))


def walk(entries: tuple[Entry, ...]) -> Iterator[Entry]:
    for entry in entries:
        yield entry
        yield from walk(entry.body)


def _check_sections(tree: Yaml, report: Report) -> None:
    if tree.data is None:
        raise Problem("not-a-spec", "the file is empty", _SMALLEST_SPEC, tree.place)
    if not tree.is_mapping or not {*map(str.lower, tree.data)} & {"input", "inputs", "layers"}:
        found = f"keys {shorten(', '.join(tree.data))}" if tree.is_mapping else tree.describe()
        message = f"this is no archspec spec: it has no input and no layers, but {found}"
        raise Problem("not-a-spec", message, _SMALLEST_SPEC, tree.place)
    strangers: list[Diagnostic] = []
    for key, place in tree.key_places.items():
        if key in tree.data and key not in SECTIONS:
            strangers.append(_unknown_section(key, place))
            report.add(strangers[-1])

    def is_missing(key: str) -> bool:
        return not any(found.hint == f"did you mean {key}?" for found in strangers)

    if (title := tree.get("name")) and not title.is_scalar:
        report.error("bad-value", "name must be text", "put the title in quotes", title.place)
    if {"input", "inputs"} <= tree.data.keys():
        place = tree.key_places["inputs"]
        report.error("bad-value", "the spec has both input and inputs", "keep one", place)
    if not tree.data.keys() & {"input", "inputs"} and is_missing("input"):
        hint = "add its shape, channels first, as in input: [1, 28, 28]"
        report.error("missing-key", "the spec has no input", hint, tree.place)
    if "layers" not in tree.data:
        if is_missing("layers"):
            hint = "add layers:, and under it lines such as - fc: 10"
            report.error("missing-key", "the spec has no layers", hint, tree.place)
        raise Stop


def _unknown_section(key: str, place: Place) -> Diagnostic:
    from archspec.language.train_section import TrainSection  # slow to import, so only if needed

    found = unknown_key(key, "a spec", SECTIONS, place)
    if key in TrainSection.model_fields:
        return found._replace(hint=f"move it under train, as in train: {{{key}: ...}}")
    if key.lower() in KINDS:
        return found._replace(hint=f"indent it under layers, with a dash: - {key}")
    return found


def _section(parent: Yaml, key: str, report: Report) -> Yaml:
    """A mapping that may be left out."""
    section = parent.get(key)
    if section and not section.is_mapping:
        message = f"{key} must be a mapping, but is {section.describe()}"
        hint = f"write {key}: {{name: value}}, without dashes"
        if key == "inputs":
            hint = "write input: for one shape, or inputs: {left: [...], right: [...]}"
        report.error("bad-value", message, hint, section.place)
        if key in ("vars", "blocks"):
            raise Stop  # every use of them would seem an error too
    return section if section and section.is_mapping else Yaml({}, parent.place)


def _names(mapping: Yaml, reserved: frozenset[str], report: Report) -> tuple[str, ...]:
    if len(mapping.data) > MAX_NAMES:
        message = f"this defines more than {MAX_NAMES:,} names"
        raise Problem("limit", message, "keep related values in one list", mapping.place)
    for name in mapping.data:
        if name.startswith("$"):  # every use of it would seem an error too
            message = f"{shorten(name)} is defined with a $, which only its uses take"
            raise Problem(
                "bad-name", message, f"write {shorten(name[1:])}", mapping.key_places[name]
            )
        try:
            checked_name(name, mapping.key_places[name], reserved)
        except Problem as problem:
            report.add(problem.diagnostic)
    return tuple(mapping.data)


def _read_headers(
    definitions: Yaml, variables: tuple[str, ...], report: Report
) -> Iterator[tuple[str, Block]]:
    for name in _names(definitions, frozenset(), report):
        definition, place = definitions.data[name], definitions.key_places[name]
        if name.lower() in KINDS or name.lower() in STRUCTURES:
            hint = f"call the block something else, such as {name}_block"
            report.error("bad-name", f"{name} is already a kind of layer", hint, place)
            continue
        strangers = [key for key in definition.key_places if key not in (*_BLOCK_KEYS, "<<")]
        for key in strangers:
            report.add(unknown_key(key, "a block", _BLOCK_KEYS, definition.key_places[key]))
        if not strangers and definition.get("layers") is None:
            hint = f"write {name}:, under it layers:, and under that the list"
            report.error("missing-key", f"the block {name} has no layers", hint, place)
        if strangers or definition.get("layers") is None:
            raise Stop  # its calls cannot be judged
        inputs = _listed_names(definition, "inputs")
        inputs_named = _names(inputs, RESERVED_FOR_LAYERS - {"input"}, report) or ("input",)
        params = _listed_names(definition, "params")
        block = Block(name, place, {}, inputs_named)
        for key in _names(params, RESERVED_FOR_PARAMS, report):
            try:
                check_names(params.data[key], {*variables, *block.params, "in", "i"})
            except Problem as problem:
                report.add(problem.diagnostic)
                block = block._replace(broken=True)
            block.params[key] = params.get(key)
        yield name, block


def _listed_names(definition: Yaml, key: str) -> Yaml:
    """A mapping from `{a, b: 1}`, `[a, b]` or `[a, b: 1]`."""
    given = definition.get(key)
    if given and "," in given.text:
        hint = f"write {key}: [{shorten(given.text)}]"
        raise Problem("bad-value", f"{key} is a list without brackets", hint, given.place)
    data: dict[str, Yaml] = {}
    places: dict[str, Place] = {}
    for item in given.as_items() if given else []:
        named = item if item.is_mapping else Yaml.of({item.text: None}, item.place)
        data.update(named.data)
        places.update(named.key_places)
    return Yaml(data, definition.place, "", places)


def _read_body(
    block: Block, definition: Yaml, variables: tuple[str, ...], vocabulary: Vocabulary
) -> Block:
    try:
        known = {*variables, *block.params, "in", "i"}
        entries = Wiring(vocabulary, block.inputs, in_block=True).read(
            definition.data["layers"], known
        )
    except Problem as problem:
        vocabulary.report.add(problem.diagnostic)
        return block._replace(broken=True)
    return block._replace(entries=entries)


def _refuse_recursion(blocks: Mapping[str, Block], report: Report) -> None:
    calls = {
        name: {entry.kind: entry for entry in walk(block.entries) if entry.kind in blocks}
        for name, block in blocks.items()
    }
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"the block {cycle[0]} calls itself: {shorten(' calls '.join(cycle))}"
        hint = "use repeat to run a block several times"
        raise Problem("recursive-block", message, hint, calls[cycle[-2]][cycle[-1]].place) from None


def _weight_names(tree: Yaml, report: Report) -> dict[str, str | None]:
    names = _section(tree, "weight_names", report)
    for value in names.children():
        if not value.is_scalar:
            message = f"a checkpoint's prefix must be text, but is {value.describe()}"
            report.error("bad-value", message, "write conv1: features.0", value.place)
    return {key: None if v.data is None else v.text for key, v in names.data.items()}
