"""Changing a spec from outside (`--set`, `--input`, keyword arguments), and writing it back."""

from typing import Any

import yaml

from archspec.language.diagnostics import Place, Problem, Source, shorten
from archspec.language.document import SECTIONS
from archspec.language.tree import Yaml
from archspec.layers.base import format_value
from archspec.layers.spelling import suggest


def full_path(tree: Yaml, name: str) -> list[str]:
    """A bare name is a var, if the spec has such a var."""
    variables = tree.get("vars")
    return ["vars", name] if variables and name in variables.key_places else name.split(".")


def overridden(tree: Yaml, name: str, value: Any) -> Yaml:
    """The tree with a var or a dotted path set to `value`; raises Problem."""
    shown = value.place.source.text if isinstance(value, Yaml) else format_value(value)
    place = Place(Source("override", f"{name}={shown}"), length=len(name))
    given, path = Yaml.of(value, place), full_path(tree, name)
    variables = section.key_places if (section := tree.get("vars")) else {}
    if path[0] not in SECTIONS or (path[0] == "vars" and path[1:2] and path[1] not in variables):
        raise _unknown_var(path[-1], list(variables), place)
    if path == ["input"] and (inputs := tree.get("inputs")):
        path, given = ["inputs"], Yaml.of(dict.fromkeys(inputs.key_places, given), place)
    if path[0] == "inputs" and path[1:2]:
        known = inputs.key_places if (inputs := tree.get("inputs")) else {}
        if path[1] not in known:
            hint = f"its inputs are {', '.join(known)}" if known else "give the shape with no name"
            raise Problem("unknown-name", f"the spec has no input {shorten(path[1])}", hint, place)
    return _replaced(tree, path, given, place)


def _unknown_var(name: str, variables: list[str], place: Place) -> Problem:
    from archspec.language.train_section import TrainSection  # slow to import, so only if needed

    meant = suggest(name, [*variables, *TrainSection.model_fields])
    if meant:
        hint = f"did you mean {meant if meant in variables else f'train.{meant}'}?"
    else:
        hint = f"its vars are {', '.join(variables)}" if variables else "the spec has no vars"
    return Problem("unknown-var", f"the spec has no var {shorten(name)} to set", hint, place)


def _replaced(parent: Yaml, path: list[str], value: Yaml, place: Place) -> Yaml:
    if not path:
        return value
    key, *rest = path
    if parent.is_list and key.isdecimal() and len(key) < 9 and int(key) < len(parent.data):
        items = list(parent.data)
        items[int(key)] = _replaced(items[int(key)], rest, value, place)
        return Yaml(items, parent.place)
    if (not parent.is_mapping and parent.data is not None) or len(rest) > 20:
        message = f"{shorten(key)} cannot be set inside {parent.describe()}"
        raise Problem("bad-value", message, "set the whole value instead", place)
    data = parent.data or {}
    child = _replaced(data.get(key) or Yaml(None, place), rest, value, place)
    return Yaml(data | {key: child}, parent.place, "", {key: place} | parent.key_places)


def to_yaml(tree: Yaml) -> str:
    """The tree as text that reads back the same. Comments are not kept."""
    text: str = yaml.serialize(_node(tree, 0), allow_unicode=True, width=100)
    return text


def _node(value: Yaml, depth: int) -> yaml.Node:
    resolver = yaml.resolver.Resolver()

    def scalar(text: str) -> yaml.Node:
        # With the tag that PyYAML would guess, it writes the text as it was typed.
        tag = resolver.resolve(yaml.ScalarNode, text, (True, False))
        is_plain = tag.rpartition(":")[2] in ("int", "float", "bool", "null")
        return yaml.ScalarNode(tag if is_plain else resolver.DEFAULT_SCALAR_TAG, text)

    if value.is_scalar:
        return scalar(value.text or "null")
    flow = depth > 0 and all(child.is_scalar for child in value.children())
    if value.is_list:
        items = [_node(item, depth + 1) for item in value.data]
        return yaml.SequenceNode(resolver.DEFAULT_SEQUENCE_TAG, items, flow_style=flow)
    pairs = [(scalar(key), _node(item, depth + 1)) for key, item in value.data.items()]
    return yaml.MappingNode(resolver.DEFAULT_MAPPING_TAG, pairs, flow_style=flow)
