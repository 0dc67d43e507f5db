"""Finding a block's parameters, expressions and conditions from the values in its calls."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from archspec.language.names import RESERVED_FOR_PARAMS
from archspec.runtime.importer.matching import main_source
from archspec.runtime.importer.naming import kind_name, unique_name
from archspec.runtime.importer.outline import Block, Line

Column = dict[int, Any]  # a value for each call in which it matters

_Test = tuple[str, str, frozenset[int]]  # a condition, its opposite and the calls where it holds

_COUNTS_CHANNELS = ("out", "start", "stop", "groups")


class Use(NamedTuple):
    """One call of a block."""

    arguments: dict[int, dict[str, Any]]  # of each line that runs
    channels_in: int
    channels_out: int


def parametrize(block: Block, uses: list[Use]) -> list[dict[str, Any]]:
    """Turn the block's values into expressions; returns each call's arguments."""
    finder = _Finder(block, uses)
    present = {
        at: {index for index, use in enumerate(uses) if at in use.arguments}
        for at in range(len(block.lines))
    }
    # Lines that always run come first, so that the others can use their parameters.
    for at in sorted(present, key=lambda at: -len(present[at])):
        finder.express_arguments(at)
    conditions: dict[frozenset[int], str] = {}
    for at, line in enumerate(block.lines):
        if len(calls := frozenset(present[at])) < len(uses):
            line.condition = conditions.get(calls) or finder.condition(line, calls)
            conditions[calls] = line.condition
            sources = list(line.sources)
            line.sources = (sources.pop(sources.index(main_source(line))), *sources)
    block.defaults = dict(sorted(block.defaults.items(), key=lambda pair: pair[1] is not None))
    return [
        {name: column[index] for name, column in finder.columns.items() if index in column}
        for index in range(len(uses))
    ]


class _Finder:
    def __init__(self, block: Block, uses: list[Use]) -> None:
        self.block, self.uses = block, uses
        self.columns: dict[str, Column] = {}
        self.entering = {index: use.channels_in for index, use in enumerate(uses)}
        self.leaving = {index: use.channels_out for index, use in enumerate(uses)}
        self.widths: dict[str, Column] = {}  # by the expression that gives them

    def express_arguments(self, at: int) -> None:
        line = self.block.lines[at]
        given: dict[str, Column] = {}
        for index, use in enumerate(self.uses):
            for key, value in use.arguments.get(at, {}).items():
                given.setdefault(key, {})[index] = value
        if isinstance(line.kind, str) and set(given.get("groups", {}).values()) == {"depthwise"}:
            del given["out"]
        line.arguments = {key: self._express(line, key, column) for key, column in given.items()}

    def _express(self, line: Line, key: str, column: Column) -> Any:
        role = key if isinstance(line.kind, str) else line.kind.roles[key]
        values = set(column.values())
        is_width = role in _COUNTS_CHANNELS and all(type(v) is int and v > 0 for v in values)
        if is_width and role != "groups" and _agrees(column, self.entering):
            return "$in"
        if len(values) == 1 and (values <= {0, 1} or role not in ("out", "stride")):
            return values.pop()
        for text, candidate in self._candidates(line, role, column, is_width and len(values) > 1):
            if _agrees(column, candidate):
                return text
        if len(values) == 1:
            return values.pop()
        if is_width and role != "groups":
            return self._add_width(line, column)
        name = key if key != "p" else "drop"
        return "$" + self._add(line, name, role, column)

    def _candidates(
        self, line: Line, role: str, column: Column, may_scale: bool
    ) -> Iterator[tuple[str, Column]]:
        for name, known in self.columns.items():
            if self.block.roles[name] == role:
                yield f"${name}", known
            elif (self.block.roles[name], role) == ("kernel", "padding") and _are_whole(known):
                yield f"${name} // 2", {index: size // 2 for index, size in known.items()}
        if role in _COUNTS_CHANNELS:
            yield from self.widths.items()
        index, value = max(column.items(), key=lambda pair: pair[1]) if may_scale else (-1, 0)
        for text, base in (*self.widths.items(), ("$in", self.entering)):
            if index in base and value > base[index]:
                factor = value // base[index]
                yield f"{text} * {factor}", {i: size * factor for i, size in base.items()}
            elif index in base:
                part = base[index] // value
                yield f"{text} // {part}", {i: size // part for i, size in base.items()}

    def _add_width(self, line: Line, column: Column) -> str:
        factors = {index: width / self.entering[index] for index, width in column.items()}
        is_simpler = len({*factors.values()}) < len({*column.values()})
        if _agrees(column, self.leaving):
            text = "$" + self._add(line, "out", "out", column)
        elif is_simpler and all(factor.is_integer() for factor in factors.values()):
            whole = {index: int(factor) for index, factor in factors.items()}
            text = "$in * $" + self._add(line, "expand", "factor", whole)
        else:
            has_branches = any(other.kind == "concat" for other in self.block.lines)
            name = "_".join(line.path) if has_branches and len(self.block.lines) > 3 else "width"
            if name in self.columns and isinstance(line.kind, Block):
                name = line.kind.name.partition("_")[0]
            text = "$" + self._add(line, name, "out", column)
        self.widths[text] = column
        return text

    def _add(self, line: Line, wanted: str, role: str, column: Column) -> str:
        taken = {*self.columns, *RESERVED_FOR_PARAMS}
        if wanted in taken and line.path and not line.path[-1].isdigit():
            wanted = f"{line.path[-1]}_{wanted}"
        name = unique_name(wanted, taken, "width")
        self.columns[name], self.block.roles[name] = column, role
        commonest = Counter(column.values()).most_common(1)[0][0]
        if role in ("out", "p"):
            default = 0 if len(column) < len(self.uses) or role == "p" else None
        else:
            default = 1 if role in ("stride", "dilation") else commonest
        self.block.defaults[name] = default
        return name

    def condition(self, line: Line, calls: frozenset[int]) -> str:
        """An `if` that holds in just these calls."""
        every = frozenset(range(len(self.uses)))
        fitting = [
            (text if holds == calls else opposite) if calls in (holds, every - holds) else None
            for text, opposite, holds in self._tests()
        ]
        if fitting[0]:
            return fitting[0]
        for name, column in self.columns.items():
            if self.block.roles[name] in ("out", "p") and {i for i in column if column[i]} == calls:
                column.update({index: 0 for index in every if index not in column})
                return f"${name} > 0"
        if found := next(filter(None, fitting), None):
            return found
        words = [word for word in line.path if not word.isdigit()]
        kind = kind_name(line)
        label = "residual" if kind == "add" else words[-1] if words else kind
        return "$" + self._add(line, label, "switch", {index: index in calls for index in every})

    def _tests(self) -> Iterator[_Test]:
        """The first is that the block changes the shape, which is what people mostly test."""
        whole = {
            n: c for n, c in self.columns.items() if len(c) == len(self.uses) and _are_whole(c)
        }
        simple = {
            name: (f"${name} > 1", f"${name} == 1", frozenset(i for i in column if column[i] > 1))
            for name, column in whole.items()
            if self.block.roles[name] in ("stride", "factor")
        }
        changes = [test for name, test in simple.items() if self.block.roles[name] == "stride"][:1]
        for text, column in self._candidates(self.block.lines[-1], "out", self.leaving, True):
            if _agrees(self.leaving, column):
                changes.append(self._differs(text, column))
                break
        texts, opposites, holds = zip(*changes, strict=True) if changes else ((), (), ())
        yield " or ".join(texts), " and ".join(opposites), frozenset().union(*holds)
        yield from simple.values()
        for text, column in self.widths.items():
            if len(column) == len(self.uses):
                yield self._differs(text, column)

    def _differs(self, text: str, column: Column) -> _Test:
        holds = frozenset(index for index in column if column[index] != self.entering[index])
        return f"$in != {text}", f"$in == {text}", holds


def _agrees(column: Column, other: Column) -> bool:
    return all(index in other and other[index] == value for index, value in column.items())


def _are_whole(column: Column) -> bool:
    return all(type(value) is int for value in column.values())
