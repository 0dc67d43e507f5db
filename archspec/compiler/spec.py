"""A spec that has been read and checked."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from archspec.compiler.compile import Compiled, compile_document
from archspec.compiler.graph import Graph, Node
from archspec.language.diagnostics import Diagnostic, Problem, Report, Source, SpecError, Stop
from archspec.language.document import Document, parse_document
from archspec.language.limits import MAX_ERRORS
from archspec.language.overrides import full_path, overridden, to_yaml
from archspec.language.reader import read_yaml
from archspec.language.sources import check_size, read_source
from archspec.language.syntax import lookalike_errors

if TYPE_CHECKING:
    from archspec.language.train_section import TrainSection

_COMPILED_SECTIONS = ("vars", "input", "train")  # changing these needs no new parse


class Spec:
    """Raises SpecError if the spec has errors, unless `lenient`.

    A lenient spec keeps its errors in `diagnostics`, and has a graph as far as it is known, if
    `has_graph`. `overrides` maps a var's name or a dotted path, such as `train.lr`, to a value.
    """

    def __init__(
        self,
        source: Path | Source,
        overrides: Mapping[str, Any] | None = None,
        *,
        lenient: bool = False,
        _parsed: Document | None = None,
    ) -> None:
        self.path = source if isinstance(source, Path) else None
        self.overrides = dict(overrides or {})
        self._source = source
        self._compiled: Compiled | None = None
        report = Report()
        with _reporting(report):
            if isinstance(source, Path):
                self._source = source = read_source(source)
            check_size(len(source.text), source.name)
            document = self._parse(source, _parsed, report)
            self._compiled = compile_document(document, self._stem(source), report)
        self.diagnostics: tuple[Diagnostic, ...] = report.diagnostics
        if report.has_errors and isinstance(source, Source):
            self.diagnostics = _blame_punctuation(self.diagnostics, source)
        if report.has_errors and not lenient:
            raise SpecError(self.diagnostics)

    def _parse(self, source: Source, parsed: Document | None, report: Report) -> Document:
        tree = parsed.tree if parsed else read_yaml(source, report)
        for name, value in self.overrides.items() if tree.is_mapping else ():
            path = full_path(tree, name)
            if path[0] not in _COMPILED_SECTIONS or path == ["vars"]:
                parsed = None
            tree = overridden(tree, name, value)
        return parsed._replace(tree=tree) if parsed else parse_document(tree, report)

    @staticmethod
    def _stem(source: Source) -> str:
        return "network" if source.name.startswith("<") else Path(source.name).stem

    def with_overrides(self, overrides: Mapping[str, Any]) -> Self:
        """The spec checked again with further overrides, without reading it again."""
        spec = type(self)(self._source, overrides, _parsed=self.graph.document)
        spec.path, spec.overrides = self.path, self.overrides | spec.overrides
        return spec

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.diagnostics if found.severity == "error")

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.diagnostics if found.severity == "warning")

    @property
    def has_graph(self) -> bool:
        return self._compiled is not None

    @property
    def _result(self) -> Compiled:
        if self._compiled is None:
            raise SpecError(self.diagnostics)
        return self._compiled

    @property
    def graph(self) -> Graph:
        return self._result.graph

    @property
    def vars(self) -> Mapping[str, Any]:
        return self.graph.vars

    @property
    def weight_names(self) -> Mapping[str, str | None]:
        return self.graph.document.weight_names

    @cached_property
    def train(self) -> "TrainSection":
        from archspec.language.train_section import TrainSection  # not needed to check or draw

        return self._result.train or TrainSection.model_validate({})

    def to_yaml(self) -> str:
        """The whole spec with its overrides applied."""
        tree = self.graph.document.tree
        if tree.get("name") is None:  # the title must not depend on the new file's name
            tree = overridden(tree, "name", self.graph.name)
        return to_yaml(tree)

    def error(self, where: Node | str, code: str, message: str, hint: str) -> SpecError:
        """An error on a layer's line, or on that of a dotted path such as `train.freeze`."""
        tree = self.graph.document.tree
        place = tree.place
        if isinstance(where, Node):
            place = where.place
        else:
            for key in full_path(tree, where):
                if not tree.is_mapping or key not in tree.data:
                    break
                place, tree = tree.key_places[key], tree.data[key]
                place = place if tree.place.source is place.source else tree.place
        return SpecError([Diagnostic("error", code, message, hint, place)])


@contextmanager
def _reporting(report: Report) -> Iterator[None]:
    try:
        try:
            yield
        except Problem as problem:
            report.add(problem.diagnostic)
    except Stop:
        pass


def _blame_punctuation(found: tuple[Diagnostic, ...], source: Source) -> tuple[Diagnostic, ...]:
    """A full-width colon or comma causes errors that say nothing of it, so name it instead."""
    return tuple(islice(lookalike_errors(source), MAX_ERRORS)) or found
