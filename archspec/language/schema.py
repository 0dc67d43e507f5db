"""The JSON Schema of a spec, made from the layer classes, for editors."""

from typing import Any

from archspec.language.document import SECTIONS
from archspec.language.inputs import AXES
from archspec.language.names import COMMON_KEYS
from archspec.language.train_section import TrainSection
from archspec.layers.base import Layer
from archspec.layers.kinds import KINDS, main_argument

Schema = dict[str, Any]
# An expression, or a number that is quoted or that older YAML takes for text, such as 1e-4.
_COMPUTED = {"type": "string", "pattern": r"\$|^[-+]?[0-9.][0-9_.]*([eE][-+]?[0-9]+)?$"}
_NAMES = {"type": ["string", "array"], "items": {"type": "string"}}
_LAYERS = {"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/layer"}}
_COMMON_TYPES: tuple[Schema, ...] = (
    {"type": "string"},
    _NAMES,
    {"type": "integer", "minimum": 0},
    {"type": "object"},
    {"type": "boolean"},
)


def _any_case(words: list[str]) -> Schema:
    spelt = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in word) for word in words)
    return {"type": "string", "pattern": f"^({'|'.join(spelt)})$"}


def _loosened(schema: Schema, definitions: Schema) -> Schema:
    """pydantic's schema with references inlined, and with the other spellings that specs allow."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    own = {
        key: value
        for key, value in schema.items()
        if key not in ("title", "$ref", "$defs", "prefixItems")
    }
    notes = {key: own.pop(key) for key in ("description", "default") if key in own}
    if "properties" in own:
        own["properties"] = {k: _loosened(v, definitions) for k, v in own["properties"].items()}
    if isinstance(own.get("items"), dict):
        own["items"] = _loosened(own["items"], definitions)
    if "anyOf" in own:
        own["anyOf"] = [_loosened(option, definitions) for option in own["anyOf"]]
        return own | notes
    words = [word for word in own.get("enum", []) if isinstance(word, str)]
    return {"anyOf": [own, _COMPUTED, *([_any_case(words)] if words else [])], **notes}


def _mapping(properties: Schema) -> Schema:
    merge: Schema = {"<<": {}}
    return {"type": "object", "properties": properties | merge, "additionalProperties": False}


def _call(arguments: Schema, main: Schema | None, description: str | None) -> Schema:
    common = {key: {"$ref": f"#/definitions/{key}"} for key in COMMON_KEYS}
    bare = [{"allOf": [main, {"not": {"type": "object"}}]}] if main else []
    return {
        "description": description,
        "anyOf": [_mapping(arguments | common), *bare, {"type": "null"}],
    }


def _kind(kind: type[Layer]) -> Schema:
    # Nothing is required here, because `defaults` may supply it.
    model = kind.model_json_schema()
    arguments = {k: _loosened(v, model.get("$defs", {})) for k, v in model["properties"].items()}
    main = _NAMES if kind.merges else arguments.get(main_argument(kind) or "")
    return _call(arguments, main, kind.__doc__)


def spec_schema() -> Schema:
    kinds = {name: _kind(kind) for name, kind in KINDS.items()}
    kinds["seq"] = _call({"layers": _LAYERS}, _LAYERS, "An inline chain of layers.")
    name: Schema = {"type": "string"}
    kinds["reuse"] = _call({"layer": name}, name, "An earlier layer again, with the same weights.")
    size = _loosened({"type": "integer", "minimum": 1}, {})
    sizes = {"type": "array", "minItems": 1, "maxItems": 4, "items": size}
    shape = {"anyOf": [sizes, size, _mapping(dict.fromkeys(AXES, size))]}
    block = _mapping({"params": {"type": ["object", "array"]}, "inputs": _NAMES, "layers": _LAYERS})
    train = TrainSection.model_json_schema()
    sections: Schema = {
        "name": {"type": ["string", "number"]},
        "input": shape,
        "inputs": {"type": "object", "additionalProperties": shape},
        "vars": {"type": "object"},
        "defaults": {"$ref": "#/definitions/calls"},
        "blocks": {"type": "object", "additionalProperties": block | {"required": ["layers"]}},
        "layers": _LAYERS,
        "outputs": _NAMES,
        "weight_names": {"type": "object"},
        "train": _loosened(train, train.get("$defs", {})),
    }
    one_call = {"allOf": [{"$ref": "#/definitions/calls"}], "minProperties": 1, "maxProperties": 1}
    common = zip(COMMON_KEYS.items(), _COMMON_TYPES, strict=True)
    known = _any_case(list(kinds))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "archspec network",
        **_mapping({key: sections[key] | {"description": text} for key, text in SECTIONS.items()}),
        "required": ["layers"],
        "oneOf": [{"required": ["input"]}, {"required": ["inputs"]}],
        # Any word may be a block's name, so kinds are checked only where there are no blocks.
        "if": {"required": ["blocks"]},
        "else": {
            "properties": {
                "layers": {"items": {"pattern": known["pattern"], "propertyNames": known}}
            }
        },
        "definitions": {
            "layer": {"anyOf": [{"enum": list(kinds)}, {"type": "string"}, one_call]},
            "calls": {"type": "object", "properties": kinds},
            **{key: _loosened(given | {"description": text}, {}) for (key, text), given in common},
        },
    }
