import json

import jsonschema
import pytest
import yaml

from archspec.language.schema import spec_schema
from archspec.language.sources import bundled_specs
from tests.random_specs import random_chain, random_graph


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(json.dumps(spec_schema()))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize("name", bundled_specs())
def test_bundled_specs_validate(name, validator):
    validator.validate(yaml.safe_load(bundled_specs()[name].read_bytes()))


def test_random_specs_validate(validator):
    for spec in (*map(random_chain, range(40)), *map(random_graph, range(3))):
        validator.validate(spec)


@pytest.mark.parametrize(
    ("rest", "valid"),
    [
        ("layers: [ReLU, conv: {out: '6', padding: SAME}]\ntrain: {lr: 1e-4}", True),
        ("layers: [conv: {out: 6, kernal: 3}]", False),
        ("layers: [conv: {out: 0}]", False),
        ("layers: [conv: {out: 6, activation: rleu}]", False),
        ("layers: [dense: 6]", False),
        ("layers: [rleu]", False),
        ("layers: [relu]\ntrain: {epoch: 3}", False),
        ("layer: [relu]", False),
    ],
)
def test_mistakes_do_not(rest, valid, validator):
    assert validator.is_valid(yaml.safe_load(f"input: [1, 8, 8]\n{rest}")) == valid
