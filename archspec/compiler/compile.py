"""From a parsed document to a graph, with everything that is wrong with it in the report."""

from typing import TYPE_CHECKING, Any, NamedTuple

from archspec.compiler.expander import Expander
from archspec.compiler.graph import Graph
from archspec.compiler.input_search import suggest_inputs
from archspec.compiler.review import review
from archspec.compiler.weight_names import review_weight_names
from archspec.language.diagnostics import Problem, Report, printable
from archspec.language.document import Document
from archspec.language.expressions import UNKNOWN, Scope, Unknown, check_names, evaluate
from archspec.language.inputs import read_shape
from archspec.language.tree import Yaml
from archspec.language.validation import Invalid, validate
from archspec.layers.base import Shape

if TYPE_CHECKING:
    from archspec.language.train_section import TrainSection

_PATH_KEYS = ("data", "weights")  # a $ or digits in a path are just text


class Compiled(NamedTuple):
    graph: Graph
    train: "TrainSection | None"


def compile_document(document: Document, fallback_title: str, report: Report) -> Compiled:
    """Raises Stop past a limit."""
    tree = document.tree
    variables: dict[str, Any] = {}
    section = tree.get("vars")
    for name, value in section.data.items() if section else ():
        variables[name] = _value(value, variables, report)
    train = _train_section(tree, variables, report)
    shapes = {name: _input_shape(tree, name, variables, report) for name in document.inputs}
    title = given.text if (given := tree.get("name")) else ""
    expander = Expander(document, variables, report)
    graph = expander.run(printable(title).strip() or fallback_title, shapes)
    if expander.size_errors:
        suggest_inputs(expander, graph)
    if not report.has_errors:
        for diagnostic in (*review(graph, expander), *review_weight_names(graph)):
            report.add(diagnostic)
    return Compiled(graph, train)


def _value(value: Yaml, variables: Scope, report: Report) -> Any:
    try:
        check_names(value, variables)
        return evaluate(value, variables)
    except Problem as problem:
        report.add(problem.diagnostic)
    except Unknown:
        pass
    return UNKNOWN


def _input_shape(tree: Yaml, name: str, variables: Scope, report: Report) -> Shape | None:
    several = tree.data.get("inputs")
    if several is not None and several.data in (None, {}):
        hint = "write inputs: {left: [1, 28, 28], right: [1, 28, 28]}"
        report.error("bad-input", "inputs is empty", hint, tree.key_places["inputs"])
    parent = tree if several is None else several
    if not parent.is_mapping or name not in parent.data:
        return None  # already reported
    value = _value(parent.data[name], variables, report)
    try:
        return None if value is UNKNOWN else read_shape(value, parent.data[name], report)
    except Problem as problem:
        report.add(problem.diagnostic)
        return None


def _train_section(tree: Yaml, variables: Scope, report: Report) -> "TrainSection | None":
    section = tree.get("train")
    if section is None:
        return None
    if not section.is_mapping:
        message = f"train must be a mapping, but is {section.describe()}"
        report.error("bad-value", message, "write train: {data: mnist, epochs: 5}", section.place)
        return None
    from archspec.language.train_section import TrainSection  # a spec without one starts faster

    values = {}
    for key, given in section.data.items():
        is_var = given.dynamic and given.text[1:] in variables
        is_path = key in _PATH_KEYS and given.is_scalar and given.data is not None and not is_var
        values[key] = given.text if is_path else _value(given, variables, report)
    known = {key: value for key, value in values.items() if value is not UNKNOWN}
    try:
        return validate(TrainSection, known, section, "train", tree.key_places["train"], variables)
    except Invalid as invalid:
        for diagnostic in invalid.diagnostics:
            report.add(diagnostic)
        return None
